import type { Agent } from "node:http";
import { options } from "../../base/arguments.js";
import { invalid } from "../../base/errors.js";
import type { Transport } from "../../base/types.js";
import { asTransport } from "../transport.js";
import { send } from "./send.js";

/**
 * Sends through `node:http` and `node:https`, which cost less than `fetch` to load and to call. Pass it as a store's
 * `transport`. An idle connection does not keep the process alive, and a request on one that the store has closed is
 * sent again. A bad certificate or the wrong protocol is MISCONFIGURED at once.
 *
 * With NODE_USE_ENV_PROXY=1, the global agent of Node 22.21, 24.5 and later follows the proxy variables, more strictly
 * than `fetch` does. An https endpoint needs HTTPS_PROXY, and the hosts in NO_PROXY must be separated by commas. On
 * other versions, give a proxy agent.
 */
export function nodeHttp(settings?: {
  /**
   * For your own certificates, proxy or pool. It must match the endpoint's protocol, and should have `keepAlive: true`.
   * The default is Node's global agent, which keeps an idle connection for 5 s.
   */
  agent?: Agent | undefined;
}): Transport {
  const { agent } = options("nodeHttp", settings, "agent");
  // Node's own test of an agent.
  if (agent !== undefined && typeof (agent as { addRequest?: unknown } | null)?.addRequest !== "function") {
    throw invalid("`agent` must be an Agent of node:http or node:https, such as `new Agent({ keepAlive: true })`.");
  }
  return asTransport((request, body, onCancel, onReceived) => send(agent, request, body, onCancel, onReceived));
}
