// The core's results in their public shapes.
import type { CoreError, CoreHolder, CoreParticipant, CoreStatus, RunStatus } from "#core";
import type { Participant } from "../base/internal.js";
import { parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import { withText } from "../base/numbers.js";
import type { LeaseStatus } from "../base/types.js";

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

function toRun(run: RunStatus): LeaseStatus["runs"][number] {
  const { outcome, attempt, started_at_ms, ended_at_ms, period_start_ms, exit_code } = run;
  return {
    outcome,
    attempt,
    ...(started_at_ms !== null && { startedAt: new Date(started_at_ms) }),
    ...(ended_at_ms !== null && { endedAt: new Date(ended_at_ms) }),
    ...(period_start_ms !== null && { periodStart: new Date(period_start_ms) }),
    ...(exit_code !== null && { exitCode: exit_code }),
  };
}

export function toStatus<V>(status: CoreStatus): LeaseStatus<V> {
  const { value_expires_at_ms: endsAt, ...rest } = status;
  const { holder, value, runs } = rest;
  const ends = endsAt !== null && { valueExpiresAt: new Date(Math.min(endsAt, LAST_DATE_MS)) };
  return withText(
    { ...rest, holder: toHolder(holder), value: parseJson<V>(value), ...ends, runs: runs.map(toRun) },
    value,
  );
}

export function toError({ code, message, lease, holder, committed, cause }: CoreError): LeaseError {
  const error = new LeaseError(code, message, cause ? { cause: toError(cause) } : undefined);
  const busy = code === "BUSY" && { holder: toHolder(holder) };
  return Object.assign(error, lease !== null && { lease }, committed && { committed }, busy);
}
