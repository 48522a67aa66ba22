// A lease with its readers and waiters. Its record alone would mislead: it is vacant while readers hold the lease, and
// held by a writer that is still waiting for them.
import type { LeaseStatus, Leases } from "bucket-lease";
import { hasCode } from "../../base/errors.js";
import type { Participant } from "../../base/internal.js";
import { exactly, withExactInfo } from "../exact.js";
import { locksOf } from "../locks.js";

export type Caller = Omit<Participant, "name" | "waiting">;
export type Callers = { readers?: Caller[]; waiters?: Caller[] };
export type Status = Omit<LeaseStatus, "state"> & Callers & { state: LeaseStatus["state"] | "shared" };

/** Of one lease, or of all that start so. Keys that may read a record, but not its queue, still get the record. */
export async function findCallers(leases: Leases, name: string, isStart = false): Promise<(name: string) => Callers> {
  const found = new Map<string, Required<Callers>>();
  const callersOf = (name: string) => found.get(name) ?? { readers: [], waiters: [] };
  try {
    for (const participant of await locksOf(leases).query(name, isStart)) {
      const { name, waiting, ...caller } = withExactInfo(participant);
      found.set(name, callersOf(name));
      if (waiting || caller.mode === "shared") callersOf(name)[waiting ? "waiters" : "readers"].push(caller);
    }
  } catch (error) {
    if (hasCode(error, "DENIED")) return () => ({});
    throw error;
  }
  return callersOf;
}

export function toStatus(record: LeaseStatus, callers: Callers): Status {
  return { ...exactly(record), ...callers, ...(callers.readers?.length && { state: "shared", holder: null }) };
}

/** The JSON of `--kind lock`. */
export function asLock({ name, state, token, holder, readers = [], waiters = [], history }: Status) {
  const since = state === "held" && holder?.acquiredAt;
  const writer = since ? { mode: "exclusive", label: holder?.label, info: holder?.info, since } : null;
  return { name, kind: "lock", state: writer ? "exclusive" : state, token, writer, readers, waiters, history };
}
