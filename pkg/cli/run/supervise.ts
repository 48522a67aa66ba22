// Keeping a job within its lease.
import { setTimeout as sleep } from "node:timers/promises";
import { type Lease, LeaseError } from "bucket-lease";
import { shown } from "../output.js";
import type { Job } from "./job.js";

const POLL_MS = 25;
/** Looking at the process table costs more than looking at the clock. */
const ORPHAN_POLL_MS = 200;
const LONGEST_NAP_MS = 1000;
/** SIGKILL goes out this long before the lease ends, so that a late timer is still in time. */
const KILL_MARGIN_MS = 2 * POLL_MS;

export const ORPHAN_ACTIONS = ["wait", "stop", "leave"] as const;

export interface Terms {
  graceMs: number;
  ttlMs: number;
  orphans: (typeof ORPHAN_ACTIONS)[number];
  /** Whether someone has asked us to end. */
  interrupted(): boolean;
  notice(message: string): void;
}

/** Resolves once every process is gone. `mustEnd` cuts the grace short. */
async function stop(job: Job, terms: Terms, mustEnd: () => boolean): Promise<void> {
  job.signalAll("SIGTERM");
  // A stopped process cannot act on the signal.
  job.signalAll("SIGCONT");
  const killAt = performance.now() + terms.graceMs;
  let kills = 0;
  while (!job.ending || job.members().length > 0) {
    if (kills > 0 || performance.now() >= killAt || mustEnd()) {
      job.signalAll("SIGKILL");
      if (++kills === 1) terms.notice("The command did not stop in time, so it was sent SIGKILL.");
      if (kills === 25) terms.notice(`Waiting for processes that cannot be killed: ${job.members().join(", ")}.`);
    }
    await sleep(kills > 1 ? ORPHAN_POLL_MS : POLL_MS);
  }
}

/** Ends early if the command ends or the lease does. */
async function nap(ms: number, job: Job, lease: Lease): Promise<void> {
  const wakers = job.ending ? [lease.signal] : [lease.signal, job.endSignal];
  await new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      for (const waker of wakers) waker.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    for (const waker of wakers) waker.addEventListener("abort", wake);
  });
}

/** Resolves once the job is over, with the reason if it had to be stopped for the lease's sake. */
export async function supervise(job: Job, lease: Lease, terms: Terms): Promise<LeaseError | undefined> {
  // A rival may start soon after the lease runs out, so the grace comes before that moment.
  const leadMs = Math.min(terms.graceMs + KILL_MARGIN_MS, terms.ttlMs / 4);
  const runningOut = () => lease.remainingMs <= KILL_MARGIN_MS;
  let announced = false;
  for (;;) {
    if (job.ending) {
      const orphans = job.members();
      // Whether the lease lasted is then for the release to say.
      if (orphans.length === 0 || terms.orphans === "leave") return undefined;
      if (terms.orphans === "stop" || terms.interrupted()) {
        await stop(job, terms, runningOut);
        return undefined;
      }
      if (!announced) terms.notice(`Holding the lease for processes that the command left: ${orphans.join(", ")}.`);
      announced = true;
    }
    const spareMs = lease.remainingMs - leadMs;
    if (lease.signal.aborted) {
      await stop(job, terms, () => false);
      return lease.signal.reason;
    }
    if (spareMs <= 0) {
      await stop(job, terms, runningOut);
      const advice = "Check the store, or raise --ttl or --max-hold.";
      return new LeaseError("EXPIRED", `The lease ${shown(lease.name)} was not renewed in time. ${advice}`);
    }
    await nap(Math.min(spareMs, job.ending ? ORPHAN_POLL_MS : LONGEST_NAP_MS), job, lease);
  }
}
