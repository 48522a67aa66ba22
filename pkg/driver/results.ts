// The core's results in their public shapes.
import type { CoreError, CoreHolder, CoreParticipant, CoreStatus, RunStatus, ScheduleStatus } from "#core";
import { DUE, type Participant } from "../base/internal.js";
import { parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import { withText } from "../base/numbers.js";
import type { JobError, LeaseStatus } from "../base/types.js";

const LAST_DATE_MS = 8.64e15;

function toHolder(holder: CoreHolder | null): LeaseStatus["holder"] {
  if (!holder) return null;
  const { label, info, acquiredAt, remainingMs } = holder;
  return withText(
    { label, ...(info && { info: parseJson(info) }), acquiredAt: new Date(acquiredAt), remainingMs },
    info,
  );
}

export function toParticipant({ holder: { label, info, acquiredAt }, ...rest }: CoreParticipant): Participant {
  return withText({ ...rest, label, ...(info && { info: parseJson(info) }), since: new Date(acquiredAt) }, info);
}

function toDate(ms: number): Date {
  return new Date(Math.min(ms, LAST_DATE_MS));
}

function toRun(run: RunStatus): LeaseStatus["runs"][number] {
  const { outcome, attempt, label, error, started_at_ms, ended_at_ms, period_start_ms, exit_code } = run;
  return {
    outcome,
    attempt,
    label,
    ...(started_at_ms !== null && { startedAt: new Date(started_at_ms) }),
    ...(ended_at_ms !== null && { endedAt: new Date(ended_at_ms) }),
    ...(period_start_ms !== null && { periodStart: new Date(period_start_ms) }),
    ...(exit_code !== null && { exitCode: exit_code }),
    ...(error && { error: error as JobError }),
  };
}

function toSchedule({ text, time_zone, due_ms, next_ms, overdue }: ScheduleStatus) {
  const schedule = { text, ...(time_zone !== null && { timeZone: time_zone }), next: toDate(next_ms), overdue };
  return Object.defineProperty(schedule, DUE, { value: due_ms === null ? undefined : toDate(due_ms) });
}

export function toStatus<V>(status: CoreStatus): LeaseStatus<V> {
  const { value_expires_at_ms, input, steps, abandoned, retry_at_ms, schedule, ...rest } = status;
  const { holder, value, runs } = rest;
  const ifAny = {
    ...(value_expires_at_ms !== null && { valueExpiresAt: toDate(value_expires_at_ms) }),
    ...(input !== null && { input: parseJson(input) }),
    ...(steps.length > 0 && { steps }),
    ...((runs.length > 0 || abandoned) && { abandoned }),
    ...(retry_at_ms !== null && { retryAt: toDate(retry_at_ms) }),
    ...(schedule && { schedule: toSchedule(schedule) }),
  };
  return withText(
    { ...rest, holder: toHolder(holder), value: parseJson<V>(value), runs: runs.map(toRun), ...ifAny },
    value,
  );
}

export function toError({ code, message, lease, holder, committed, retry_at_ms, cause }: CoreError): LeaseError {
  const error = new LeaseError(code, message, cause ? { cause: toError(cause) } : undefined);
  const busy = code === "BUSY" && { holder: toHolder(holder) };
  const retry = retry_at_ms !== null && { retryAt: toDate(retry_at_ms) };
  return Object.assign(error, { ...(lease !== null && { lease }), ...(committed && { committed }), ...busy, ...retry });
}
