import { fakeBinding } from "../../stores/binding.mjs";

export const range = (length) => [...Array(length).keys()];
export const plusOne = (count = 0) => count + 1;
export const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

/** Keeps the requests that match from the store until `open()`, and lets later ones pass. */
export function dam(proxy, match) {
  const { promise, resolve } = Promise.withResolvers();
  const rule = proxy.rule({ ...match, before: () => promise });
  return Object.assign(rule, { open: resolve });
}

/** A binding in this process that takes `ms` over each request, however loaded the machine's servers are. */
export function slowBinding(ms) {
  const inner = fakeBinding();
  const binding = { requests: 0 };
  for (const method of ["head", "get", "put", "list", "delete"]) {
    binding[method] = async (...parameters) => {
      binding.requests++;
      // The global timer, which `mockClocks` replaces.
      await new Promise((resolve) => setTimeout(resolve, ms));
      return inner[method](...parameters);
    };
  }
  return binding;
}

/** Until the test ends, timers and both clocks move only by `t.mock.timers.tick`. */
export function mockClocks(t) {
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"] });
  // Not `t.mock.method`, which keeps a stack trace of every call.
  performance.now = () => Date.now();
  t.after(() => delete performance.now);
}
