import { constants } from "node:os";
import { LeaseError } from "bucket-lease";
import { table } from "./output.js";

/** Our own failures sit above sysexits.h, curl and Rust's panic, and below the shell, xargs and timeout. */
export const EXIT = {
  ok: 0,
  no: 1,
  usage: 112,
  busy: 113,
  lost: 114,
  unavailable: 115,
  outcomeUnknown: 116,
  denied: 117,
  misconfigured: 118,
  unexpected: 119,
  cannotRun: 126,
  notFound: 127,
} as const;

const MEANINGS: [number | string, string][] = [
  [EXIT.ok, "Done. For run, this and every code not below is the command's own."],
  [EXIT.no, "doctor found a failure, or status, revoke or forget found nothing."],
  [EXIT.usage, "A bad argument or setting."],
  [EXIT.busy, "Someone else holds the lease."],
  [EXIT.lost, "run lost the lease, or could not renew it."],
  [EXIT.unavailable, "The store did not answer."],
  [EXIT.outcomeUnknown, "A write may or may not have landed."],
  [EXIT.denied, "The credentials were refused, or lack a permission."],
  [EXIT.misconfigured, "A wrong bucket, region or endpoint, an unsafe store, or a corrupt record."],
  [EXIT.unexpected, "Any other failure."],
  [`${EXIT.cannotRun}, ${EXIT.notFound}`, "run could not start, or could not find, the command."],
  ["128 + N", "Signal N ended the command, or the wait."],
];

export function exitCodeHelp({ except }: { except?: number } = {}): string {
  const rows = MEANINGS.filter(([code]) => code !== except).map(([code, meaning]) => [`  ${code}`, meaning]);
  return ["", "Exit codes:", ...table(rows)].join("\n");
}

const BY_CODE: Partial<Record<LeaseError["code"], number>> = {
  INVALID: EXIT.usage,
  BUSY: EXIT.busy,
  LOST: EXIT.lost,
  EXPIRED: EXIT.lost,
  UNAVAILABLE: EXIT.unavailable,
  OUTCOME_UNKNOWN: EXIT.outcomeUnknown,
  DENIED: EXIT.denied,
  MISCONFIGURED: EXIT.misconfigured,
  UNSAFE_STORE: EXIT.misconfigured,
  CORRUPT: EXIT.misconfigured,
};

export const exitCodeOf = (error: unknown): number =>
  (error instanceof LeaseError ? BY_CODE[error.code] : undefined) ?? EXIT.unexpected;

export const exitCodeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

export const usageError = (message: string): LeaseError => new LeaseError("INVALID", message);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
