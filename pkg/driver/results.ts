// The core's results in their public shapes.
import type { CoreError, CoreHolder, CoreStatus } from "#core";
import { parseJson } from "../base/json.js";
import { LeaseError } from "../base/lease-error.js";
import type { LeaseStatus } from "../base/types.js";

function toHolder(holder: CoreHolder | null): LeaseStatus["holder"] {
  if (!holder) return null;
  const { label, info, acquiredAt, remainingMs } = holder;
  return { label, ...(info && { info: parseJson(info) }), acquiredAt: new Date(acquiredAt), remainingMs };
}

export function toStatus<V>(status: CoreStatus): LeaseStatus<V> {
  return { ...status, holder: toHolder(status.holder), value: parseJson<V>(status.value) };
}

export function toError({ code, message, lease, holder, committed, cause }: CoreError): LeaseError {
  const error = new LeaseError(code, message, cause ? { cause: toError(cause) } : undefined);
  const busy = code === "BUSY" && { holder: toHolder(holder) };
  return Object.assign(error, lease !== null && { lease }, committed && { committed }, busy);
}
