// `once`, `every`, `refresh` and `coalesce`.
import type { Period } from "#core";
import { duration, fields, optional, options, required } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { exactJson, MAX_NOTE_BYTES, parseJson } from "../base/json.js";
import type {
  Duration,
  EveryOptions,
  OnceOptions,
  RefreshOptions,
  Run,
  RunOptions,
  Schedule,
  SkipReason,
  Tick,
} from "../base/types.js";
import type { Caller } from "../driver/caller.js";
import { acquire } from "./acquire.js";
import { digestOf } from "./fingerprint.js";
import { perform } from "./run.js";

const RUN_OPTIONS = "ttl maxHold signal afterCrash afterError maxAttempts cooldown";

export async function once<R>(caller: Caller, key: string, given: OnceOptions, job: (run: Run) => R | Promise<R>) {
  const known = options("once", given, `${RUN_OPTIONS} wait fingerprint keep input`);
  required("job", job, "function");
  const once = {
    fingerprint: digestOf(known.fingerprint),
    keep: duration(known.keep),
    input: exactJson("input", known.input, null, MAX_NOTE_BYTES),
  };
  const { holding, value } = await acquire(caller, { recipe: { once }, names: [key], options: known, scoped: true });
  if (holding) return { ran: true, result: await perform(holding, job) };
  caller.outcome = "done";
  return { ran: false, result: parseJson(value) as R };
}

export async function every<R>(
  caller: Caller,
  name: string,
  period: Duration | Schedule,
  given: EveryOptions,
  job: (run: Run & { periodStart: Date }) => R | Promise<R>,
): Promise<Tick<R>> {
  const known = options("every", given, `${RUN_OPTIONS} at catchUp force`);
  required("job", job, "function");
  const { catchUp = 0 } = known;
  if (!Number.isSafeInteger(catchUp) || catchUp < 0)
    throw invalid("`catchUp` must be a whole number of periods, such as 3.");
  const every = {
    period: periodOf(period),
    at: epochMs(known.at),
    catchUp,
    force: optional("force", known.force, "boolean") ?? false,
  };
  let ran: Tick<R> | undefined;
  do {
    const won = await acquire(caller, { recipe: { every }, names: [name], options: known, scoped: true });
    if (!won.holding) {
      const reason = won.skipped as SkipReason;
      if (!ran) caller.outcome = reason === "busy" ? "BUSY" : reason;
      return ran ?? { ran: false, reason };
    }
    ran = { ran: true, result: await perform(won.holding, job as (run: Run) => R | Promise<R>) };
    // Given while periods are being made up.
    every.at = won.ms;
  } while (every.at !== undefined);
  return ran;
}

function periodOf(period: Duration | Schedule): Period {
  if (typeof period !== "object" || period === null) return { interval: duration(period) ?? "undefined" };
  const { cron, timeZone } = fields("A schedule", period, "cron timeZone");
  return { cron: [required("cron", cron as string, "string"), optional("timeZone", timeZone, "string") ?? null] };
}

function epochMs(at: EveryOptions["at"]): number | undefined {
  if (at === undefined) return at;
  const ms: unknown = at?.valueOf();
  if (typeof ms === "number" && ms >= 0) return Math.min(Math.floor(ms), Number.MAX_SAFE_INTEGER);
  throw invalid("`at` must be a valid Date, or milliseconds since the epoch.");
}

export async function refresh<V>(
  caller: Caller,
  name: string,
  given: RefreshOptions<V>,
  job: (old: V | undefined, run: Run) => V | Promise<V>,
): Promise<V> {
  const known = options("refresh", given, `${RUN_OPTIONS} fresh wait stale staleIfError cache`);
  required("fresh", known.fresh, "function");
  required("job", job, "function");
  const refresh = {
    stale: optional("stale", known.stale, "boolean") ?? false,
    staleIfError: optional("staleIfError", known.staleIfError, "boolean") ?? false,
    cache: duration(known.cache),
  };
  const { holding, value, stale } = await acquire(caller, {
    recipe: { refresh },
    // Awaited, or an async test would always pass for true.
    callback: async (stored) => ({ answer: { fresh: Boolean(await given.fresh(parseJson(stored) as V)) } }),
    names: [name],
    options: known,
    scoped: true,
  });
  if (!holding) {
    caller.outcome = stale ? "stale" : "done";
    return parseJson(stale ?? value) as V;
  }
  let returned = false;
  try {
    return await perform(holding, async (run) => {
      const result = await job(parseJson(holding.view.value), run);
      returned = true;
      return result;
    });
  } catch (error) {
    // A new value that could not be stored must not go unnoticed.
    const old = refresh.staleIfError && !returned && !known.signal?.aborted && holding.ask<"value">("staleValue").value;
    if (!old) throw error;
    caller.outcome = "stale";
    return parseJson(old) as V;
  }
}

export async function coalesce(caller: Caller, name: string, given: RunOptions, job: (run: Run) => unknown) {
  const known = options("coalesce", given, RUN_OPTIONS);
  required("job", job, "function");
  const coalesce = { after: null as number | null };
  for (let runs = 1; ; runs++) {
    const { holding } = await acquire(caller, { recipe: { coalesce }, names: [name], options: known, scoped: true });
    if (!holding) {
      if (runs === 1) caller.outcome = "done";
      return { runs: runs - 1 };
    }
    await perform(holding, async (run) => void (await job(run)));
    if (!(await holding.outOfTurn<"changed">("owesAnother")).changed) return { runs };
    coalesce.after = holding.view.token;
  }
}
