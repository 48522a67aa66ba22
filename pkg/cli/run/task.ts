// `run` with --once, --every, --cron or --coalesce: the command as the job of a task.
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { type Duration, type Lease, LeaseError, type Run, type Schedule, type SkipReason } from "bucket-lease";
import { hasCode } from "../../base/errors.js";
import { EXIT_CODE, LEASE, type LeaseInternals, type RunInternals } from "../../base/internal.js";
import { EXIT, usageError } from "../exit.js";
import { isCron } from "../kinds.js";
import { printNotice, quote, shellWord } from "../output.js";
import { type Execution, execute } from "./execute.js";
import { type Invocation, isPeriodic } from "./invocation.js";
import { announceEnd, exitAs, exitCodeOf, exitIfBusy, lostBeforeRelease } from "./outcome.js";

const POLL_MS = 1000;

type Skip = Exclude<SkipReason, "busy"> | "marked";

/** The one that the flags give, or for --force the job's own. */
async function periodOf({ name, flags: { cron, timeZone, every }, leases }: Invocation): Promise<Schedule | Duration> {
  if (cron !== undefined) return { cron, timeZone };
  if (every !== undefined) return every;
  const { schedule } = (await leases.inspect(name, { kind: "every" })) ?? {};
  if (!schedule) throw usageError(`There is no periodic job ${quote(name)} to force. Add --every or --cron.`);
  return isCron(schedule) ? { cron: schedule.text, timeZone: schedule.timeZone } : schedule.text;
}

/** Why the job did not run, if it did not. Throws BUSY if someone else is still running it when the wait is over. */
async function callTask(invocation: Invocation, job: (run: Run) => Promise<undefined>): Promise<Skip | undefined> {
  const { name, flags, leases, signals } = invocation;
  const { ttl, maxHold, afterCrash, afterError, maxAttempts, wait = 0, catchUp, force, at } = flags;
  const { signal } = signals.waiting;
  const cooldown = { first: flags.cooldown ?? 0, max: flags.maxCooldown ?? flags.cooldown ?? 0 };
  const options = { ttl, maxHold, afterCrash, afterError, maxAttempts, cooldown, signal };
  if (flags.coalesce) return (await leases.coalesce(name, options, job)).runs > 0 ? undefined : "marked";
  if (flags.once) {
    return (await leases.once(name, { ...options, wait, input: flags.input?.json }, job)).ran ? undefined : "done";
  }

  const period = await periodOf(invocation);
  // `every` does not wait, so waiting is ticking again.
  const deadline = performance.now() + wait;
  for (;;) {
    const tick = await leases.every(name, period, { ...options, catchUp, force, at }, job);
    if (tick.ran) return undefined;
    const leftMs = deadline - performance.now();
    if (tick.reason === "done" || tick.reason === "early") return tick.reason;
    if (leftMs <= 0 && tick.reason === "overrun") return tick.reason;
    if (leftMs <= 0) throw new LeaseError("BUSY", `Someone else is running ${quote(name)}.`);
    await sleep(Math.min(leftMs, POLL_MS), undefined, { signal });
  }
}

/** Only an overrun is worth a mail from cron. */
function exitAsSkipped({ name, flags }: Invocation, skip: Skip): number {
  const record = `${shellWord(name)} --kind every`;
  const message = {
    done: "It has been done already.",
    marked: "It is running now, and will run once more afterwards.",
    early: "The schedule is new or changed, and its last time is over an hour past. It waits for the next.",
    overrun:
      `An earlier period's run of ${quote(name)} is still going, so this period has not run. See whose it is: ` +
      `bucket-lease status ${record}. If it hangs, end it with: bucket-lease revoke ${record}, and set --max-hold.`,
  }[skip];
  if (flags.json || skip === "overrun" || (skip !== "done" && isatty(2))) {
    printNotice(flags.json, message, { event: skip, name });
  }
  return skip === "overrun" ? EXIT.overrun : EXIT.ok;
}

/** The library's advice names options and calls of JavaScript. */
function reworded({ name, flags }: Invocation, error: unknown): unknown {
  if (hasCode(error, "INVALID"))
    return usageError(error.message.replace(/^period\b/, "--every").replace(/`(at|force)`/g, "--$1"));
  const record = `${shellWord(name)} --kind ${flags.once ? "once" : flags.coalesce ? "lease" : "every"}`;
  if (hasCode(error, "FAILED")) {
    const when = `The last run failed, and the next may start at ${error.retryAt?.toISOString()}.`;
    return new LeaseError("FAILED", `${when} To allow one now: bucket-lease forget ${record}`);
  }
  if (hasCode(error, "MISMATCH")) {
    const message = error.message.replace(/call `forget`.*/, () => `run: bucket-lease forget ${record}`);
    return new LeaseError("MISMATCH", message);
  }
  if (!hasCode(error, "ABANDONED")) return error;
  const advice = `Find out what it did (status ${record}), then allow another: bucket-lease forget ${record}`;
  return new LeaseError("ABANDONED", `An earlier run crashed or failed, and no other may follow it. ${advice}`);
}

function unrecorded(invocation: Invocation, error: LeaseError): LeaseError {
  if (error.code === "LOST") return lostBeforeRelease(invocation, 0);
  const what = "The command ended with 0, but that may not have been recorded, and would then count as a crash.";
  return new LeaseError(error.code, `${what} ${error.message}`);
}

export async function runAsTask(invocation: Invocation): Promise<number> {
  const { flags, signals } = invocation;
  let failure: Execution | undefined;

  async function job(given: Run): Promise<undefined> {
    const run = given as Run & RunInternals;
    signals.waiting.signal.throwIfAborted();
    const execution = await execute(invocation, run[LEASE]() as Lease & LeaseInternals, run);
    signals.detach();
    const exitCode = exitCodeOf(execution.result);
    run[EXIT_CODE] = exitCode;
    announceEnd(invocation, exitCode);
    // A command that was stopped has not done its work, whatever it exits with.
    if (exitCode === 0 && !execution.stopped && !execution.interrupted) return;
    failure = execution;
    throw new Error(
      `The command ended with ${exitCode}${execution.stopped || execution.interrupted ? ", having been told to stop" : ""}.`,
    );
  }

  try {
    const skip = await callTask(invocation, job);
    return skip ? exitAsSkipped(invocation, skip) : EXIT.ok;
  } catch (error) {
    if (failure?.stopped) throw failure.stopped;
    if (failure?.interrupted && exitCodeOf(failure.result) === 0) {
      printNotice(
        flags.json,
        `The command ended with 0 after ${failure.interrupted}, so the job does not count as done.`,
      );
      return exitAs(invocation, { signal: failure.interrupted });
    }
    if (failure) return exitAs(invocation, failure.result);
    if (error instanceof LeaseError && "result" in error) throw unrecorded(invocation, error);
    if (signals.received) return exitAs(invocation, { signal: signals.received });
    // Machines that share a crontab tick together, so all but one find a period busy. But whoever waits, or runs
    // something --once or by hand, is likely to go on as if it were done.
    const usual = isPeriodic(flags) && !flags.wait && !flags.force ? EXIT.ok : undefined;
    return exitIfBusy(invocation, reworded(invocation, error), flags.busyExitCode ?? usual);
  }
}
