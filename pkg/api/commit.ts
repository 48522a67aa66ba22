// Feeds a commit's changes to the core one at a time, as it asks for them.
import { bytes, fields, HEADER_NAMES, headers, optional, options, required } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { newValueIfGiven } from "../base/json.js";
import type { Body, Change, Lease, ObjectHeaders } from "../base/types.js";
import type { Reply } from "../driver/backend.js";
import type { Caller } from "../driver/caller.js";
import type { Result } from "../driver/operation.js";
import type { Holding } from "./holding.js";

export async function commit(
  caller: Caller,
  holding: Holding,
  ...[changes, given]: Parameters<Lease["commit"]>
): Promise<void> {
  const { value, onProgress } = options("commit", given, "value onProgress");
  optional("onProgress", onProgress, "function");
  const edit = newValueIfGiven(value, holding.inherited);
  const iterator = iterate(changes);
  // Told to the core, so that it can refuse too many before it uploads any.
  let left = Array.isArray(changes) ? changes.length : changes instanceof Set ? changes.size : 0;
  let exhausted = false;
  let waiting = false;

  async function callback(): Promise<Reply> {
    if (holding.view.phase !== "open") throw holding.interruption();
    waiting = true;
    const next = await iterator.next();
    waiting = false;
    exhausted = next.done === true;
    return exhausted ? { answer: "done" } : describe(next.value, Math.max(0, --left));
  }

  const progressOf = (phase: "stage" | "publish") => (done: number) => onProgress?.({ phase, done });
  let result: Result<"staged">;
  try {
    // Out of turn, so that the heartbeat goes on.
    result = await holding.outOfTurn<"staged">({ stage: edit }, { callback, onProgress: progressOf("stage") }, caller);
  } finally {
    // As `for await` would. The commit's own error is the one to report.
    const closing = exhausted || (async () => iterator.return?.())().catch(() => {});
    // A generator that is waiting for something cannot close until that comes.
    if (!waiting) await closing;
  }
  await holding.write(
    { commit: { pending: result.staged, value: edit } },
    { onProgress: progressOf("publish") },
    caller,
  );
}

function iterate(changes: Iterable<Change> | AsyncIterable<Change>): Iterator<Change> | AsyncIterator<Change> {
  // A copy, or emptying the collection after the call would commit a part of it as the whole.
  if (Array.isArray(changes) || changes instanceof Set) return [...changes].values();
  if (typeof changes === "object" && changes !== null) {
    if (Symbol.asyncIterator in changes) return changes[Symbol.asyncIterator]();
    if (Symbol.iterator in changes) return changes[Symbol.iterator]();
  }
  throw invalid("`commit` takes an array or another iterable of changes, such as [{ key, body }].");
}

async function describe(change: Change, toFollow: number): Promise<Reply> {
  type Flags = { last?: boolean | undefined; delete?: boolean; retire?: boolean };
  type Loose = ObjectHeaders & Flags & { key: string; body?: Body };
  if (change instanceof Promise) throw invalid("A change is a promise. Await it, or pass an async generator.");
  const known = `key body last delete retire ${HEADER_NAMES}`;
  const { key, body, last, delete: deletion, retire, ...rest } = fields<Loose>("A change", change, known);
  required("key", key, "string");
  optional("delete", deletion, "boolean");
  optional("retire", retire, "boolean");
  if (!deletion && !retire) {
    const put = { key, last: optional("last", last, "boolean"), headers: headers(rest), toFollow };
    return { answer: { change: put }, bytes: await bytes(body as Body), keep: true };
  }
  if (deletion && retire) throw invalid("A change has both `delete` and `retire`. Give one of them.");
  if (body !== undefined) {
    throw invalid(`A change has both \`${retire ? "retire" : "delete"}\` and a \`body\`. Give one of them.`);
  }
  return { answer: { change: { key, retire, toFollow } } };
}
