// Asking the core for a lease, on behalf of every call that takes one.
import type { Recipe } from "#core";
import { abortSignal, duration, fields, oneOf, optional, required } from "../base/arguments.js";
import { hostFailed, invalid } from "../base/errors.js";
import { exactJson, MAX_NOTE_BYTES } from "../base/json.js";
import type { AcquireOptions, RunOptions } from "../base/types.js";
import type { Caller } from "../driver/caller.js";
import { type Handle, type Hooks, type Result, run } from "../driver/operation.js";
import { Holding } from "./holding.js";

export interface Acquisition extends Pick<Hooks, "callback"> {
  recipe: Recipe;
  names: readonly string[];
  options: AcquireOptions & RunOptions;
  /** The library runs the work and ends the lease, rather than handing it to the caller. */
  scoped: boolean;
}

type Answers = Partial<Result<"value"> & Result<"stale"> & Result<"ms"> & Result<"skipped">>;

function cooldownOf(given: RunOptions["cooldown"]): [string, string] | undefined {
  if (given === undefined) return given;
  const grows = typeof given === "object" && given !== null;
  const { first, max } = grows ? fields("`cooldown`", given, "first max") : { first: given, max: given };
  const [least, most] = [duration(first), duration(max)];
  if (least !== undefined && most !== undefined) return [least, most];
  throw invalid('A `cooldown` that grows needs both ends, as in { first: "10s", max: "1h" }.');
}

function attemptsOf(given: number | undefined): number | undefined {
  if (given === undefined || given === Number.POSITIVE_INFINITY) return undefined;
  if (Number.isSafeInteger(given) && given >= 1) return given;
  throw invalid("`maxAttempts` must be a whole number, 1 or more.");
}

/** A held lease, or for a task that needs no run, its value's text. */
export async function acquire(caller: Caller, { recipe, names, options, scoped, callback }: Acquisition) {
  const signal = abortSignal(options.signal);
  caller.signal = signal;
  const call = {
    recipe,
    afterCrash: oneOf("afterCrash", options.afterCrash, ["rerun", "fail"]),
    afterError: oneOf("afterError", options.afterError, ["rerun", "fail"]),
    cooldown: cooldownOf(options.cooldown),
    maxAttempts: attemptsOf(options.maxAttempts),
    names: Array.from(names, (name) => required("name", name, "string")),
    ttl: duration(options.ttl),
    wait: duration(options.wait),
    maxHold: duration(options.maxHold),
    autoRenew: optional("autoRenew", options.autoRenew, "boolean"),
    fair: optional("fair", options.fair, "boolean"),
    info: exactJson("info", options.info, null, MAX_NOTE_BYTES),
  };
  const won: Handle[] = [];
  // A lock's callers need to know when an aborted wait has left the queue.
  const stop = typeof recipe === "object" && "lock" in recipe ? { stopSignal: signal } : { signal };
  const result = await run(caller, { acquire: call }, { ...stop, callback, onHandle: (view) => won.push(view) });
  if (stop.stopSignal && won.length === 0) signal?.throwIfAborted();
  const holdings = won.map((view) => new Holding(caller, view, signal, scoped));
  try {
    for (const holding of holdings) holding.begin();
  } catch (cause) {
    await Promise.allSettled(holdings.map((holding) => holding.end("releaseUnused")));
    throw hostFailed(cause);
  }
  return { ...(result as Answers), holding: holdings[0], holdings };
}

/** For the calls that win or throw. */
export async function hold(caller: Caller, acquisition: Acquisition): Promise<Holding> {
  return (await acquire(caller, acquisition)).holding as Holding;
}
