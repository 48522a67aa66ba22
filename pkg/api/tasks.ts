// Running callers' jobs between the core's decision to run them and its record of how they ended.
import type { JobOutcome } from "#core";
import { duration, optional, options, required } from "../base/arguments.js";
import { hasCode, invalid, keeping } from "../base/errors.js";
import { newValue, parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import type { Duration, EveryOptions, OnceOptions, RefreshOptions, Run } from "../base/types.js";
import type { Client } from "../driver/client.js";
import { acquire } from "./acquire.js";
import type { Holding } from "./holding.js";

const RUN_OPTIONS = "ttl maxHold signal afterCrash";

async function perform<R>(holding: Holding, job: (run: Run) => R | Promise<R>): Promise<R> {
  let result: R;
  try {
    result = await job({ token: holding.view.token, attempt: holding.view.attempt, signal: holding.signal });
  } catch (error) {
    await holding.end({ finish: "threw" }).catch(() => {});
    throw error;
  }
  let finish: JobOutcome;
  try {
    finish = { returned: newValue("result", result, holding.inherited) };
  } catch (error) {
    finish = { unstorable: error instanceof LeaseError ? error.message : "Reading it threw an error." };
  }
  return keeping(result, holding.end({ finish }));
}

export async function once<R>(client: Client, key: string, given: OnceOptions, job: (run: Run) => R | Promise<R>) {
  const known = options("once", given, `${RUN_OPTIONS} wait fingerprint keep`);
  required("job", job, "function");
  const once = {
    fingerprint: optional("fingerprint", known.fingerprint, "string"),
    keep: duration(known.keep),
  };
  const { holding, value } = await acquire(client, { recipe: { once }, names: [key], options: known, scoped: true });
  return holding ? { ran: true, result: await perform(holding, job) } : { ran: false, result: value as R };
}

export async function every<R>(
  client: Client,
  name: string,
  period: Duration,
  given: EveryOptions,
  job: (run: Run & { periodStart: Date }) => R | Promise<R>,
): Promise<{ ran: true; result: R } | { ran: false; reason: "done" | "busy" }> {
  const known = options("every", given, `${RUN_OPTIONS} at`);
  required("job", job, "function");
  const every = { period: duration(period) ?? "undefined", at: epochMs(known.at) };
  let holding: Holding | undefined;
  try {
    ({ holding } = await acquire(client, { recipe: { every }, names: [name], options: known, scoped: true }));
  } catch (error) {
    if (hasCode(error, "BUSY")) return { ran: false, reason: "busy" };
    throw error;
  }
  if (!holding) return { ran: false, reason: "done" };
  const periodStart = new Date(holding.view.period ?? 0);
  return { ran: true, result: await perform(holding, (run) => job({ ...run, periodStart })) };
}

function epochMs(at: EveryOptions["at"]): number | undefined {
  if (at === undefined) return at;
  const ms: unknown = at?.valueOf();
  if (typeof ms === "number" && ms >= 0) return Math.min(Math.floor(ms), Number.MAX_SAFE_INTEGER);
  throw invalid("`at` must be a valid Date, or milliseconds since the epoch.");
}

export async function refresh<V>(
  client: Client,
  name: string,
  given: RefreshOptions<V>,
  job: (old: V | undefined, run: Run) => V | Promise<V>,
): Promise<V> {
  const known = options("refresh", given, `${RUN_OPTIONS} fresh wait stale cache`);
  required("fresh", known.fresh, "function");
  required("job", job, "function");
  const { holding, value } = await acquire(client, {
    recipe: { refresh: { stale: optional("stale", known.stale, "boolean") ?? false, cache: duration(known.cache) } },
    // Awaited, or an async test would always pass for true.
    callback: async (stored) => ({ answer: { fresh: Boolean(await given.fresh(parseJson(stored) as V)) } }),
    names: [name],
    options: known,
    scoped: true,
  });
  return holding ? perform(holding, (run) => job(parseJson(holding.view.value), run)) : (value as V);
}
