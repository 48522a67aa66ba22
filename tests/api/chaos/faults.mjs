// What the network does to requests during the chaos run.
import { request as httpRequest } from "node:http";
import { sleep } from "../../support/wait.mjs";

const ONE_IN = 6;

/** Spoils some requests for records and queues until `stop()`. `counts()` tells how often each fault was met. */
export function spoilRequests(proxy, random) {
  const lateRules = [];
  const underWay = [];

  /** As a proxy that resends on its own would. */
  function duplicate({ method, url, headers, body }) {
    const send = (done) =>
      httpRequest(proxy.endpoint + url, { method, headers, agent: false, timeout: 5000 }, (reply) => reply.resume())
        .on("timeout", function () {
          this.destroy();
        })
        .on("error", () => {})
        .on("close", done)
        .end(body);
    underWay.push(sleep(random.pick([0, 50, 2000])).then(() => new Promise(send)));
  }

  const faults = {
    "request dropped": { answer: "drop" },
    "request duplicated": { method: "PUT", before: duplicate },
    "request delayed": { delay: 700 },
    "reply cut": { method: "PUT", reply: "cut" },
    "reply cut halfway": { method: "GET", reply: "cut-body" },
    "reply never sent": { method: "PUT", reply: "hang" },
    409: { method: "PUT", answer: 409 },
    503: { answer: 503 },
    "412 after a success": { method: "PUT", reply: 412 },
    "499 after a success": { method: "PUT", reply: 499 },
    "500 after a success": { method: "PUT", reply: 500 },
  };
  const chosen = new WeakMap();
  // Dealt like cards, so that even a short run meets every fault.
  const decks = { GET: [], PUT: [], DELETE: [] };
  function deal(method) {
    const deck = decks[method];
    if (deck.length === 0)
      deck.push(...Object.keys(faults).filter((name) => (faults[name].method ?? method) === method));
    return deck.splice(random.below(deck.length), 1)[0];
  }
  function faultFor(request) {
    if (!chosen.has(request)) chosen.set(request, random.below(ONE_IN) === 0 && deal(request.method));
    return chosen.get(request);
  }
  // A listing has no key.
  const key = /\/(leases|once|~queue)\/|^$/;
  const rules = Object.entries(faults).map(([name, fault]) => [
    name,
    proxy.rule({ ...fault, key, when: (request) => faultFor(request) === name }),
  ]);

  return {
    /** The next write fails for its sender, and reaches the store later. */
    landLate() {
      const rule = proxy.rule({ method: "PUT", key, nth: 1, answer: "drop", hold: true });
      lateRules.push(rule);
      underWay.push(sleep(random.pick([100, 1000, 4000])).then(rule.deliver));
    },
    counts: () => ({
      ...Object.fromEntries(rules.map(([name, { hits }]) => [name, hits])),
      "request landed late": lateRules.filter(({ hits }) => hits).length,
    }),
    async stop() {
      proxy.clearRules();
      await Promise.all(underWay);
    },
  };
}
