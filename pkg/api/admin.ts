// Inspecting and administering leases.
import type { Call, RecordCall } from "#core";
import { abortSignal, duration, oneOf, optional, options, required } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import type { Participant } from "../base/internal.js";
import { storedText, withText } from "../base/numbers.js";
import type {
  ForgetOptions,
  Kind,
  KindOption,
  LeaseStatus,
  ListOptions,
  ObserveOptions,
  RevokeOptions,
  UnfinishedOptions,
  Waiter,
} from "../base/types.js";
import type { Caller } from "../driver/caller.js";
import { type Result, run } from "../driver/operation.js";
import { toParticipant, toStatus } from "../driver/results.js";

function onRecord(kind: Kind, name: string, call: RecordCall): Call {
  oneOf("kind", kind, ["lease", "once", "every", "lock"]);
  return { record: [kind === "lock" ? "lease" : kind, required("name", name, "string"), call] };
}

export async function inspect<V>(caller: Caller, name: string, given?: KindOption): Promise<LeaseStatus<V> | null> {
  const { kind = "lease" } = options("inspect", given, "kind");
  const { observed } = await run<"observed">(caller, onRecord(kind, name, { observe: { last: null, interval: null } }));
  return observed.status && toStatus(observed.status);
}

export async function* observe<V>(caller: Caller, name: string, given?: ObserveOptions) {
  const known = options("observe", given, "interval signal");
  const signal = abortSignal(known.signal);
  const observe = { last: null as string | null, interval: duration(known.interval) ?? null };
  while (!signal?.aborted) {
    let seen: Result<"observed">;
    try {
      seen = await run<"observed">(caller, onRecord("lease", name, { observe }), { signal });
    } catch (error) {
      if (signal?.aborted) return;
      throw error;
    }
    observe.last = seen.observed.digest;
    yield seen.observed.status && toStatus<V>(seen.observed.status);
  }
}

/** The statuses that `read` gives for each batch of each `page`. */
async function* paged(
  caller: Caller,
  kind: Kind,
  startsWith: string,
  page: (cursor: string | null) => RecordCall,
  read: (keys: string[]) => RecordCall,
) {
  required("startsWith", startsWith, "string");
  let cursor: string | null = null;
  do {
    const { keys }: Result<"keys"> = await run<"keys">(caller, onRecord(kind, startsWith, page(cursor)));
    for (const batch of keys.batches) {
      yield* (await run<"statuses">(caller, onRecord(kind, startsWith, read(batch)))).statuses.map(toStatus);
    }
    cursor = keys.cursor;
  } while (cursor !== null);
}

export function list(caller: Caller, given?: ListOptions) {
  const { kind = "lease", startsWith = "" } = options("list", given, "kind startsWith");
  return paged(
    caller,
    kind,
    startsWith,
    (listKeys) => ({ listKeys }),
    (statuses) => ({ statuses }),
  );
}

export function unfinished(caller: Caller, given?: UnfinishedOptions) {
  const { startsWith = "" } = options("unfinished", given, "startsWith");
  return paged(
    caller,
    "once",
    startsWith,
    (listMarkers) => ({ listMarkers }),
    (owed) => ({ owed }),
  );
}

/** With `isStart`, of every name that starts so. */
export async function participants(caller: Caller, name: string, isStart: boolean): Promise<Participant[]> {
  const call = onRecord("lease", name, { participants: isStart });
  return (await run<"participants">(caller, call)).participants.map(toParticipant);
}

export async function waiters(caller: Caller, name: string): Promise<Waiter[]> {
  const found = await participants(caller, required("name", name, "string"), false);
  return found
    .filter(({ waiting }) => waiting)
    .map((each) => {
      const { name: _name, mode: _mode, waiting: _waiting, ...waiter } = each;
      return withText(waiter, storedText(each));
    });
}

export async function revoke(caller: Caller, name: string, given?: RevokeOptions): Promise<boolean> {
  const { kind = "lease", token, abandonCommit } = options("revoke", given, "kind token abandonCommit");
  if (token !== undefined && !(Number.isSafeInteger(token) && token >= 0)) {
    throw invalid("`token` must be a number that a lease gave as its token.");
  }
  const revoke = { token: token ?? null, abandonCommit: optional("abandonCommit", abandonCommit, "boolean") ?? false };
  return (await run<"changed">(caller, onRecord(kind, name, { revoke }))).changed;
}

export async function forget(caller: Caller, key: string, given?: ForgetOptions): Promise<boolean> {
  const { kind = "once", steps } = options("forget", given, "kind steps");
  const forget = { steps: optional("steps", steps, "boolean") ?? false };
  return (await run<"changed">(caller, onRecord(kind, key, { forget }))).changed;
}
