// The core's results in their public shapes.
import type { CoreError, CoreHolder, CoreStatus } from "#core";
import { parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import { STORED_TEXT } from "../base/numbers.js";
import type { LeaseStatus } from "../base/types.js";

const withText = <T>(parsed: T, value: string | null): T => Object.defineProperty(parsed, STORED_TEXT, { value });

function toHolder(holder: CoreHolder | null): LeaseStatus["holder"] {
  if (!holder) return null;
  const { label, info, acquiredAt, remainingMs } = holder;
  return withText(
    { label, ...(info && { info: parseJson(info) }), acquiredAt: new Date(acquiredAt), remainingMs },
    info,
  );
}

export function toStatus<V>(status: CoreStatus): LeaseStatus<V> {
  return withText({ ...status, holder: toHolder(status.holder), value: parseJson<V>(status.value) }, status.value);
}

export function toError({ code, message, lease, holder, committed, cause }: CoreError): LeaseError {
  const error = new LeaseError(code, message, cause ? { cause: toError(cause) } : undefined);
  const busy = code === "BUSY" && { holder: toHolder(holder) };
  return Object.assign(error, lease !== null && { lease }, committed && { committed }, busy);
}
