import type { Agent } from "node:http";
import { options } from "../../base/arguments.js";
import { invalid } from "../../base/errors.js";
import type { Transport } from "../../base/types.js";
import { asTransport } from "../transport.js";
import { send } from "./send.js";

/** Sends through `node:http` and `node:https`, which cost less than `fetch` to load and to call. */
export function nodeHttp(settings?: {
  /** For your own certificates, proxy or pool. The default is Node's global agent, which keeps connections alive. */
  agent?: Agent | undefined;
}): Transport {
  const { agent } = options("nodeHttp", settings, "agent");
  // Node's own test of an agent.
  if (agent !== undefined && typeof (agent as { addRequest?: unknown } | null)?.addRequest !== "function") {
    throw invalid("`agent` must be an Agent of node:http or node:https, such as `new Agent({ keepAlive: true })`.");
  }
  return asTransport((request, body, onCancel, onReceived) => send(agent, request, body, onCancel, onReceived));
}
