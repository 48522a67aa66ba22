// Keeping a job within its lease.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Lease, LeaseError } from "bucket-lease";
import { quote } from "../output.js";
import type { Job } from "./job.js";

const POLL_MS = 25;
/** Looking at the process table costs more than looking at the clock. */
const ORPHAN_POLL_MS = 200;
const MAX_SLEEP_MS = 1000;
/** SIGKILL goes out this long before the lease ends, so that a late timer is still in time. */
const KILL_MARGIN_MS = 2 * POLL_MS;

export const ORPHAN_ACTIONS = ["wait", "stop", "leave"] as const;

/** Times are in milliseconds. */
export interface SuperviseOptions {
  grace: number;
  ttl: number;
  maxHold?: number;
  orphans: (typeof ORPHAN_ACTIONS)[number];
  /** Whether someone has asked us to end. */
  interrupted(): boolean;
  notice(message: string): void;
}

/** Resolves once every process is gone. `mustEnd` cuts the grace short. */
async function stop(job: Job, options: SuperviseOptions, mustEnd: () => boolean): Promise<void> {
  job.signalAll("SIGTERM");
  // A stopped process cannot act on the signal.
  job.signalAll("SIGCONT");
  const killAt = performance.now() + options.grace;
  let kills = 0;
  while (!job.result || job.members().length > 0) {
    if (kills > 0 || performance.now() >= killAt || mustEnd()) {
      job.signalAll("SIGKILL");
      if (++kills === 1) options.notice("The command did not stop in time, so it was sent SIGKILL.");
      if (kills === 25) options.notice(`Waiting for processes that cannot be killed: ${job.members().join(", ")}.`);
    }
    await sleep(kills > 1 ? ORPHAN_POLL_MS : POLL_MS);
  }
}

/** Ends early if the command ends or the lease does. */
async function sleepWhileRunning(ms: number, job: Job, lease: Lease): Promise<void> {
  const signals = job.result ? [lease.signal] : [lease.signal, job.endSignal];
  const done = new AbortController();
  const { signal } = done;
  await Promise.race([sleep(ms, undefined, { signal }), ...signals.map((each) => once(each, "abort", { signal }))]);
  done.abort();
}

/** Resolves once the job is over, with an error if it was stopped because the lease was ending. */
export async function supervise(job: Job, lease: Lease, options: SuperviseOptions): Promise<LeaseError | undefined> {
  // A rival may start soon after the lease runs out, so the grace comes before that moment.
  const leadMs = Math.min(options.grace + KILL_MARGIN_MS, options.ttl / 4);
  const runningOut = () => lease.remainingMs <= KILL_MARGIN_MS;
  const renewUntil = performance.now() + (options.maxHold ?? Number.POSITIVE_INFINITY);
  let announced = false;
  for (;;) {
    if (job.result) {
      const orphans = job.members();
      // The release will show whether the lease was still held.
      if (orphans.length === 0 || options.orphans === "leave") return undefined;
      if (options.orphans === "stop" || options.interrupted()) {
        await stop(job, options, runningOut);
        return undefined;
      }
      if (!announced) options.notice(`Holding the lease for processes that the command left: ${orphans.join(", ")}.`);
      announced = true;
    }
    const spareMs = lease.remainingMs - leadMs;
    if (lease.signal.aborted || spareMs <= 0) {
      const { aborted, reason } = lease.signal;
      const why =
        performance.now() >= renewUntil
          ? "reached --max-hold. Raise it if the command needs longer."
          : "was not renewed in time. Check the store, or raise --ttl.";
      await stop(job, options, aborted ? () => false : runningOut);
      if (aborted && reason.code !== "EXPIRED") return reason;
      return new LeaseError("EXPIRED", `The lease ${quote(lease.name)} ${why}`);
    }
    await sleepWhileRunning(Math.min(spareMs, job.result ? ORPHAN_POLL_MS : MAX_SLEEP_MS), job, lease);
  }
}
