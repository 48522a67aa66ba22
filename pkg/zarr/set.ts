import type { Objects } from "bucket-lease";
import type { DataType, Readable, Array as ZarrArray } from "zarrita";
import { options as checkOptions } from "../base/arguments.js";
import { about, hasCode, invalid, quoted } from "../base/errors.js";
import { type Edit, planEdits } from "./edits.js";
import { checkRegion, type Selection, type Value } from "./region.js";
import { homeOf, sameBytes } from "./store.js";

const DEFAULT_CONCURRENCY = 8;
const MAX_CONCURRENCY = 256;

export interface SetOptions {
  /**
   * What to do about a chunk that someone else writes between this call's read and its write.
   *
   * - "retry", the default, redoes that chunk, until the client's `timeout` ends in CONFLICT.
   * - "detect" throws CONFLICT, with the chunk's key in `error.lease`.
   * - "none" lets the later chunk win, and saves a request for each new one. The region must be whole chunks.
   */
  sync?: "retry" | "detect" | "none" | undefined;
  /** How many chunks are in memory and on their way at a time: 1 to 256. Default 8. */
  concurrency?: number | undefined;
  /** No further chunk is started once it aborts. */
  signal?: AbortSignal | undefined;
}

/**
 * zarrita's `set`, which never undoes another writer's cells. It is atomic for each chunk, at two requests each. If it
 * throws, some chunks may have been written, and it is safe to call again. Where regions overlap, each chunk ends up
 * with one writer's cells or the other's.
 *
 * A value whose shape or element type does not match is INVALID, and so is an integer that does not fit. The value is
 * not copied, so leave it unchanged until the call has settled. A chunk that holds only the fill value is still stored.
 *
 * A race with a writer that does not use this module can end in OUTCOME_UNKNOWN. Do not resize or recreate an array
 * while it is being written: only an array object's first `set` notices, with CONFLICT.
 */
export async function set<D extends DataType>(
  array: ZarrArray<D, Readable>,
  selection: Selection,
  value: Value<D>,
  options: SetOptions = {},
): Promise<void> {
  checkOptions("set", options, "sync concurrency signal");
  const { sync = "retry" } = options;
  if (!["retry", "detect", "none"].includes(sync)) {
    throw invalid('`sync` must be "retry", "detect" or "none". For a single writer, use `withWriter`.');
  }
  const pace = checkPace(options);
  const home = homeOf(array);
  const region = checkRegion(array, selection, value);
  if (sync === "none" && !region.aligned && !region.empty) {
    throw invalid(`With sync "none" a region must be made of whole chunks of [${array.chunks}]. Leave \`sync\` out.`);
  }
  const { objects } = home.leases;
  const write = sync === "none" ? overwriter(objects) : (edit: Edit) => merge(objects, edit, sync);
  await eachEdit(await planEdits(home, array, region, value), pace, write);
}

export interface Pace {
  concurrency: number;
  signal: AbortSignal | undefined;
}

export function checkPace({ concurrency = DEFAULT_CONCURRENCY, signal }: SetOptions): Pace {
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > MAX_CONCURRENCY) {
    throw invalid(`\`concurrency\` must be a whole number from 1 to ${MAX_CONCURRENCY}.`);
  }
  if (signal !== undefined && typeof signal?.throwIfAborted !== "function") {
    throw invalid("`signal` must be an AbortSignal, such as `controller.signal`.");
  }
  signal?.throwIfAborted();
  return { concurrency, signal };
}

/** After a failure it starts no more, and waits for those under way, so that the call leaves nothing running. */
export async function eachEdit(
  plan: (() => Promise<Edit>)[],
  { concurrency, signal }: Pace,
  write: (edit: Edit) => Promise<void>,
): Promise<void> {
  const queue = plan.values();
  const failures: unknown[] = [];
  async function work() {
    for (const next of queue) {
      if (failures.length > 0) return;
      signal?.throwIfAborted();
      await write(await next());
    }
  }
  await Promise.all(Array.from({ length: concurrency }, () => work().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
}

/** Writes one chunk on condition that it is as it was read. `confirm` runs between the two. */
export async function merge(
  objects: Objects,
  { key, apply }: Edit,
  sync: "retry" | "detect",
  confirm?: () => Promise<void>,
): Promise<void> {
  let rounds = 0;
  await objects.update(key, async (old) => {
    if (++rounds > 1 && sync === "detect") {
      const message = `Someone else wrote the chunk ${quoted(key)} during this \`set\`, and their cells were kept.`;
      throw about(key, "CONFLICT", `${message} Call it again, or leave \`sync\` out to have chunks redone.`);
    }
    const bytes = await apply(old);
    await confirm?.();
    return sameBytes(old, bytes) ? undefined : bytes;
  });
}

/** A new chunk takes one request. Once one turns out to exist, the rest probably do, and are not sent twice. */
function overwriter(objects: Objects): (edit: Edit) => Promise<void> {
  let fresh = true;
  return async ({ key, apply }) => {
    const bytes = await apply(null);
    try {
      if (fresh) return void (await objects.create(key, bytes));
    } catch (error) {
      if (!hasCode(error, "EXISTS")) throw error;
      fresh = false;
    }
    await objects.update(key, () => bytes);
  };
}
