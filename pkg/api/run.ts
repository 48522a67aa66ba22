// Running a job between the core's decision to run it and its record of how it ended.
import type { JobOutcome } from "#core";
import { required } from "../base/arguments.js";
import { keeping, quietly } from "../base/errors.js";
import { EXIT_CODE, LEASE, type RunInternals } from "../base/internal.js";
import { newValue, parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import type { JobError, Run } from "../base/types.js";
import type { Holding } from "./holding.js";
import { HeldLease } from "./lease.js";

function outcomeOf(result: unknown, stored: string | null): JobOutcome {
  try {
    return { returned: newValue("result", result, stored) };
  } catch (error) {
    return { unstorable: error instanceof LeaseError ? error.message : "Reading it threw an error." };
  }
}

/** Anything can be thrown, and reading it can throw. The core cuts each part, and this only keeps a huge one from it. */
function describe(thrown: unknown): JobError {
  const text = (part: unknown) =>
    String(part)
      .slice(0, 1_000)
      .replace(/\p{Cs}/gu, "?");
  try {
    if (Object(thrown) !== thrown) return { name: typeof thrown, message: text(thrown) };
    const { name = "Object", code, message = "" } = thrown as Record<string, unknown>;
    const hasCode = typeof code === "string" || typeof code === "number";
    return { name: text(name), ...(hasCode && { code: text(code) }), message: text(message) };
  } catch {
    return { name: typeof thrown, message: "" };
  }
}

async function workAndSave(holding: Holding, name: string, work: () => unknown): Promise<string | null> {
  const result = await work();
  const saving = holding.save<"value">({ endStep: [name, outcomeOf(result, null)] });
  await keeping(result, saving);
  return (await saving).value;
}

/** Those under way. */
type Steps = Set<Promise<unknown>>;

/** One rejection ends a `Promise.all` of steps. Were the key freed then, the others would run again beside themselves. */
async function settle(steps: Steps, signal: AbortSignal): Promise<void> {
  const aborted = new Promise((resolve) => quietly(() => signal.addEventListener("abort", resolve, { once: true })));
  while (steps.size > 0 && !signal.aborted) await Promise.race([aborted, Promise.allSettled(steps)]);
}

/** Its functions need no `this`, so that a job can destructure it. */
function runOf(holding: Holding, steps: Steps): Run & RunInternals {
  const { token, attempt, period, progress: inherited } = holding.view;
  /** Of the steps that are under way or have succeeded. */
  const names = new Set<string>();
  return {
    token,
    attempt,
    signal: holding.signal,
    ...(period !== null && { periodStart: new Date(period) }),
    get progress() {
      return parseJson(holding.view.progress);
    },
    async saveProgress(progress) {
      await holding.save({ saveProgress: newValue("progress", progress, inherited) });
    },
    async step<T>(name: string, work: () => T | Promise<T>) {
      required("name", name, "string");
      required("work", work, "function");
      const { value } = holding.ask<"value">({ beginStep: [name, names.has(name)] });
      names.add(name);
      if (value !== undefined) return parseJson(value) as T;
      const running = workAndSave(holding, name, work);
      steps.add(running);
      try {
        return parseJson(await running) as T;
      } catch (error) {
        names.delete(name);
        throw error;
      } finally {
        steps.delete(running);
      }
    },
    [LEASE]: () => new HeldLease(holding),
  };
}

export async function perform<R>(holding: Holding, job: (run: Run) => R | Promise<R>): Promise<R> {
  const steps: Steps = new Set();
  const run = runOf(holding, steps);
  const finish = async (outcome: JobOutcome) => {
    if (steps.size > 0) await settle(steps, run.signal);
    return holding.end({ finish: [outcome, run[EXIT_CODE] ?? null] });
  };
  let result: R;
  try {
    result = await job(run);
  } catch (error) {
    await finish({ threw: describe(error) }).catch(() => {});
    throw error;
  }
  return keeping(result, finish(outcomeOf(result, holding.inherited)));
}
