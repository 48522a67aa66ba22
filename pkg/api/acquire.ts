// Asking the core for a lease, on behalf of every call that takes one.
import type { HandleView, Recipe } from "#core";
import { abortSignal, duration, oneOf, optional, required } from "../base/arguments.js";
import { exactJson, parseJson } from "../base/json.js";
import type { AcquireOptions, RunOptions } from "../base/types.js";
import type { Client } from "../driver/client.js";
import { type Hooks, run } from "../driver/operation.js";
import { Holding } from "./holding.js";

export interface Acquisition extends Pick<Hooks, "callback"> {
  recipe: Recipe;
  names: readonly string[];
  options: AcquireOptions & RunOptions;
  /** The library runs the work and ends the lease, rather than handing it to the caller. */
  scoped: boolean;
}

/** A held lease, or for a task that needs no run, its value. */
export async function acquire(client: Client, { recipe, names, options, scoped, callback }: Acquisition) {
  const signal = abortSignal(options.signal);
  const call = {
    recipe,
    afterCrash: oneOf("afterCrash", options.afterCrash, ["rerun", "fail"]),
    names: Array.from(names, (name) => required("name", name, "string")),
    ttl: duration(options.ttl),
    wait: duration(options.wait),
    maxHold: duration(options.maxHold),
    autoRenew: optional("autoRenew", options.autoRenew, "boolean"),
    info: exactJson("info", options.info),
  };
  let won: HandleView | undefined;
  const { value } = await run<"value">(
    client,
    { acquire: call },
    { signal, callback, onHandle: (view) => (won = view) },
  );
  return { holding: won && new Holding(client, won, signal, scoped), value: parseJson(value) };
}

/** For the calls that win or throw. */
export async function hold(client: Client, acquisition: Acquisition): Promise<Holding> {
  return (await acquire(client, acquisition)).holding as unknown as Holding;
}
