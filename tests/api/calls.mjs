/** How each of many odd calls of `request` ends. It also runs in a page, so it imports nothing. */
export async function oddCalls(locks) {
  const echo = (lock) => `${lock?.mode} ${lock?.name}`;
  const aborted = (reason) => AbortSignal.abort(reason);
  const fail = (error) => () => {
    throw error;
  };
  const calls = {
    "no arguments": () => locks.request(),
    "no callback": () => locks.request("a"),
    "options and no callback": () => locks.request("a", {}),
    "a callback and then undefined": () => locks.request("a", echo, undefined),
    "a callback and then options": () => locks.request("a", echo, {}),
    "a fourth argument": () => locks.request("a", {}, echo, 1),
    "null options": () => locks.request("a", null, echo),
    "undefined options": () => locks.request("a", undefined, echo),
    "a function as options": () => locks.request("a", () => {}, echo),
    "text as options": () => locks.request("a", "shared", echo),
    "an unknown option": () => locks.request("a", { wait: 1 }, echo),
    "inherited options": () => locks.request("a", Object.create({ mode: "shared" }), echo),
    "a number as name": () => locks.request(7, echo),
    "undefined as name": () => locks.request(undefined, echo),
    "a symbol as name": () => locks.request(Symbol(), echo),
    "a name that throws": () => locks.request({ toString: fail(new RangeError()) }, { mode: "x" }, echo),
    "an unusual name": () => locks.request("../é \0/😀-", echo),
    "a null mode": () => locks.request("a", { mode: null }, echo),
    "a mode that converts": () => locks.request("a", { mode: ["shared"] }, echo),
    "truthy flags": () => locks.request("a", { steal: 1, ifAvailable: "no" }, echo),
    "a null signal": () => locks.request("a", { signal: null }, echo),
    "a look-alike signal": () => locks.request("a", { signal: { aborted: false, addEventListener() {} } }, echo),
    "a reserved name": () => locks.request("-a", echo),
    "a reserved name and a bad mode": () => locks.request("-a", { mode: "x" }, echo),
    "a reserved name and an aborted signal": () => locks.request("-a", { signal: aborted() }, echo),
    "steal and an aborted signal": () => locks.request("a", { steal: true, signal: aborted() }, echo),
    "a signal's own reason": () => locks.request("a", { signal: aborted(new URIError()) }, echo),
    "an abort in the same tick": () => {
      const controller = new AbortController();
      const request = locks.request("a", { signal: controller.signal }, fail(new EvalError()));
      controller.abort(new URIError());
      return request;
    },
    "an abort from the callback": () => {
      const controller = new AbortController();
      return locks.request("a", { signal: controller.signal }, async () => controller.abort() ?? "kept");
    },
    "a callback that throws": () => locks.request("a", fail(new RangeError())),
    "a callback that throws without a lock": () =>
      locks.request("a", () => locks.request("a", { ifAvailable: true }, fail(new RangeError()))),
    "a reader inside a reader": () =>
      locks.request("a", { mode: "shared" }, () => locks.request("a", { mode: "shared" }, echo)),
    "a steal from inside": () => locks.request("a", () => locks.request("a", { steal: true }, () => {}).then(echo)),
    "when the callback is called": () => {
      let when = "synchronously";
      const request = locks.request("a", () => when);
      when = "later";
      return request;
    },
    "the order of reading options": async () => {
      const read = [];
      await locks.request("a", new Proxy({}, { get: (_, key) => void read.push(key) }), echo);
      return read.join();
    },
  };
  const outcomes = {};
  for (const [title, call] of Object.entries(calls)) {
    outcomes[title] = await call().catch((error) => `${error instanceof DOMException ? "DOM " : ""}${error.name}`);
    await locks.request("a", () => {});
  }
  return outcomes;
}
