// The one wasm instance.
import { __wbg_reset_state, initSync } from "#core";
import { LeaseError } from "../base/lease-error.js";

interface Runtime {
  load(): WebAssembly.Module;
  /** As in Workers: timers and I/O belong to a request, which can vanish in the middle of an `await`. */
  separateRequests: boolean;
  /** A promise goes on in the request that made it, whichever resolves it. */
  canWake: boolean;
}

export let runtime: Runtime;
let state: "unloaded" | "ready" | "trapped" = "unloaded";

export function setRuntime(given: Runtime): void {
  runtime = given;
}

function compile(): WebAssembly.Module {
  try {
    return runtime.load();
  } catch (cause) {
    const fix = "In a page, allow 'wasm-unsafe-eval' in script-src. For a Worker, bundle with the `workerd` condition.";
    throw new LeaseError("MISCONFIGURED", `This runtime will not compile WebAssembly. ${fix}`, { cause });
  }
}

/** A trap leaves the instance's memory and stack in any state, so the next call gets a new one. */
export function inInstance<T>(call: () => T): T {
  if (state === "unloaded") initSync({ module: compile() });
  else if (state === "trapped") __wbg_reset_state();
  state = "ready";
  try {
    return call();
  } catch (error) {
    state = "trapped";
    throw error;
  }
}
