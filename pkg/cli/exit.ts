import { constants } from "node:os";
import { LeaseError } from "bucket-lease";
import { table } from "./output.js";

export const EXIT = { ok: 0, no: 1, busy: 113, unexpected: 119, overrun: 121, cannotRun: 126, notFound: 127 } as const;

/** Our own failures sit above sysexits.h, curl and Rust's panic, and below the shell, xargs and timeout. */
const EXIT_CODES: [exit: number | string, meaning: string, ...errors: LeaseError["code"][]][] = [
  [EXIT.ok, "Done. For run, this and every code not below is the command's own."],
  [EXIT.no, "doctor found a failure, or there was nothing to show or change, or no recent success."],
  [112, "A bad argument or setting, or a schedule that was just replaced.", "INVALID", "MISMATCH"],
  [EXIT.busy, "Someone else holds the lease, or is ahead in its queue.", "BUSY"],
  [114, "run lost the lease, or could not renew it.", "LOST", "EXPIRED"],
  [115, "The store did not answer.", "UNAVAILABLE"],
  [116, "A write may or may not have landed.", "OUTCOME_UNKNOWN"],
  [117, "The credentials were refused, or lack a permission.", "DENIED"],
  [118, "Wrong bucket, region or endpoint; unsafe store; corrupt record.", "MISCONFIGURED", "UNSAFE_STORE", "CORRUPT"],
  [EXIT.unexpected, "Any other failure."],
  [120, "An earlier run crashed or failed, and the job may not run yet, or until forget.", "ABANDONED", "FAILED"],
  [EXIT.overrun, "An earlier period's run is still going."],
  [`${EXIT.cannotRun}, ${EXIT.notFound}`, "run could not start, or could not find, the command."],
  ["128 + N", "Signal N ended the command, or the wait."],
];

export function exitCodeHelp({ except }: { except?: number } = {}): string {
  const rows = EXIT_CODES.filter(([exit]) => exit !== except).map(([exit, meaning]) => [`  ${exit}`, meaning]);
  return ["", "Exit codes:", ...table(rows)].join("\n");
}

export function exitCodeOf(error: unknown): number {
  const row = EXIT_CODES.find(([, , ...errors]) => error instanceof LeaseError && errors.includes(error.code));
  return row ? Number(row[0]) : EXIT.unexpected;
}

export const exitCodeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

export const usageError = (message: string): LeaseError => new LeaseError("INVALID", message);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
