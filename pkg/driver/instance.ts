// The one wasm instance, and the operations that are alive in it.
import { __wbg_reset_state, abandon as abandonInCore, initSync } from "#core";
import { LeaseError } from "../base/lease-error.js";

/** Plain data, so that it keeps nothing of a vanished request alive. */
export interface Liveness {
  /** By `performance.now()`: when the operation should have been stepped again. */
  due: number;
  overdueSince: number | undefined;
}

/** Fewer operations than this are not worth the risk of sweeping one that is merely late. */
const SWEEP_FROM = 16;
const SWEEP_EVERY_MS = 1_000;
/** After a freeze every operation looks overdue, until its timer gets its turn. */
const GRACE_MS = 5_000;

const live = new Map<number, Liveness>();
let load: () => WebAssembly.Module;
let state: "unloaded" | "ready" | "trapped" = "unloaded";
let lastId = 0;
let sweptAt = 0;

export function provideWasm(loader: () => WebAssembly.Module): void {
  load = loader;
}

function compile(): WebAssembly.Module {
  try {
    return load();
  } catch (cause) {
    const fix = "In a page, allow 'wasm-unsafe-eval' in script-src. For a Worker, bundle with the `workerd` condition.";
    throw new LeaseError("MISCONFIGURED", `This runtime will not compile WebAssembly. ${fix}`, { cause });
  }
}

/** A trap leaves the instance's memory and stack in any state, so it is replaced, with all that lived in it. */
export function inCore<T>(call: () => T): T {
  if (state === "unloaded") initSync({ module: compile() });
  else if (state === "trapped") __wbg_reset_state();
  state = "ready";
  try {
    return call();
  } catch (error) {
    state = "trapped";
    live.clear();
    throw error;
  }
}

export function register(liveness: Liveness): number {
  const now = performance.now();
  if (live.size >= SWEEP_FROM && Math.abs(now - sweptAt) >= SWEEP_EVERY_MS) sweep(now);
  live.set(++lastId, liveness);
  return lastId;
}

export const isLive = (id: number): boolean => live.has(id);

export function unregister(id: number): void {
  live.delete(id);
}

export function abandon(id: number): void {
  try {
    if (live.delete(id)) inCore(() => abandonInCore(id));
  } catch {
    // A trap frees it too.
  }
}

/** Frees the operations of requests that ended mid-await, which nothing else tells us of. */
function sweep(now: number): void {
  sweptAt = now;
  for (const [id, liveness] of live) {
    if (now <= liveness.due) continue;
    liveness.overdueSince ??= now;
    if (now - liveness.overdueSince >= GRACE_MS) abandon(id);
  }
}
