// Running the command once, under a lease that is already held.
import { type Lease, LeaseError } from "bucket-lease";
import { HOW_LOST, type LeaseInternals } from "../../base/internal.js";
import { printNotice } from "../output.js";
import { type Invocation, lockModeOf } from "./invocation.js";
import { Job, type JobResult } from "./job.js";
import { supervise } from "./supervise.js";

export interface Execution {
  result: JobResult;
  /** Why the command was stopped, if that was for the lease's sake. */
  stopped?: LeaseError;
  /** The signal that told it to stop. It has then not done its work, whatever it exits with. */
  interrupted?: NodeJS.Signals | undefined;
}

export async function execute(
  { name, program, flags, nohup, signals }: Invocation,
  lease: Lease & LeaseInternals,
  { attempt, periodStart }: { attempt?: number; periodStart?: Date } = {},
): Promise<Execution> {
  const mode = lockModeOf(flags);
  // A reader has no term among the writers'.
  const { token, previous }: Partial<Lease> = mode === "shared" ? {} : lease;
  if (flags.json) {
    printNotice(true, "Holding the lease.", { event: "acquired", name, mode, token, previous, attempt, periodStart });
  }
  let job: Job;
  try {
    // Node cannot start a program with a signal ignored.
    job = new Job(nohup ? ["nohup", ...program] : program, {
      LEASE_NAME: name,
      LEASE_TOKEN: token?.toString(),
      LEASE_PREVIOUS: previous,
      ...(attempt && { LEASE_ATTEMPT: `${attempt}` }),
      // Periods start on whole seconds as a rule, and fewer tools read fractions.
      ...(periodStart && { LEASE_PERIOD_START: periodStart.toISOString().replace(".000Z", "Z") }),
    });
  } catch (error) {
    return { result: { error } as JobResult };
  }
  signals.job = job;
  const leaseError = await supervise(job, lease, {
    ...flags,
    interrupted: () => signals.received !== undefined,
    notice: (message) => printNotice(flags.json, message),
  });
  job.cancelGuard();

  const result = job.result as JobResult;
  if (!leaseError) return { result, interrupted: signals.received };
  const why = leaseError.code === "LOST" ? lease[HOW_LOST]() : leaseError.message;
  return { result, stopped: new LeaseError(leaseError.code, `The command was stopped. ${why}`) };
}
