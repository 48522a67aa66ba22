import { type AcquireOptions, type Change, type Lease, LeaseError, type Leases, type Objects } from "bucket-lease";
import type { DataType, Readable, Array as ZarrArray } from "zarrita";
import { options as checkOptions } from "../base/arguments.js";
import { about, hasCode, invalid, quoted } from "../base/errors.js";
import { type Edit, planEdits } from "./edits.js";
import { checkRegion, type Selection, type Value } from "./region.js";
import { checkPace, eachEdit, merge, type Pace, type SetOptions } from "./set.js";
import { homeOf } from "./store.js";

export interface WriterOptions extends Pick<AcquireOptions, "ttl" | "wait" | "maxHold" | "info" | "signal"> {
  /**
   * The client that keeps the lease. By default it is the array's own. All of the array's writers must agree.
   *
   * With another client, a `set` is no commit. It reads each chunk, renews the lease, and writes the chunk only if it
   * is unchanged. After a takeover, up to `concurrency` writes that were under way can still land, but only on chunks
   * that have the bytes that were read, so they cannot undo the next writer's change.
   *
   * That also serves an array in a store that ignores conditions. Open that store with `checkStore: false`, and use
   * only `withWriter` on it. There, the writes that were under way can land on any chunk.
   */
  leases?: Leases | undefined;
  /** The lease's name. Default: "zarr:" and the array's path in its bucket. */
  name?: string | undefined;
}

export interface Writer<D extends DataType> {
  readonly lease: Lease;
  /** Calls run one at a time, in order. Throws LOST once someone else has had the lease. */
  set(selection: Selection, value: Value<D>, options?: Omit<SetOptions, "sync">): Promise<void>;
}

type Work<D extends DataType, R> = (writer: Writer<D>) => R | Promise<R>;
type Plan = (() => Promise<Edit>)[];

/**
 * Runs `work` as the array's only writer. While it runs, another caller gets BUSY, with `holder`. Each `writer.set` is
 * one commit, so all of its chunks are published or none. After a commit that may be only partly published, later calls
 * throw CONFLICT: call `withWriter` again.
 */
export function withWriter<D extends DataType, R>(array: ZarrArray<D, Readable>, work: Work<D, R>): Promise<R>;
export function withWriter<D extends DataType, R>(
  array: ZarrArray<D, Readable>,
  options: WriterOptions,
  work: Work<D, R>,
): Promise<R>;
export async function withWriter<D extends DataType, R>(
  array: ZarrArray<D, Readable>,
  second: WriterOptions | Work<D, R>,
  third?: Work<D, R>,
): Promise<R> {
  const [options, work] = typeof second === "function" ? [{}, second] : [second, third];
  checkOptions("withWriter", options, "leases name ttl wait maxHold info signal");
  if (typeof work !== "function") throw invalid("The last argument of `withWriter` must be a function.");
  const home = homeOf(array);
  const path = home.keyOf(array.path);
  const { leases = home.leases, name = `zarr:${path}`, ...terms }: WriterOptions = options;
  if (typeof leases?.withLease !== "function") throw invalid("`leases` must be a Leases.");

  let opened = false;
  async function open(lease: Lease, work: Work<D, R>): Promise<R> {
    opened = true;
    const write = (leases === home.leases ? committer : confirmer)(lease, home.leases.objects);
    let turn: Promise<unknown> = Promise.resolve();
    const set: Writer<D>["set"] = async (selection, value, options = {}) => {
      checkOptions("set", options, "concurrency signal");
      const [pace, region] = [checkPace(options), checkRegion(array, selection, value)];
      const done = turn.then(async () => write(await planEdits(home, array, region, value), pace));
      turn = done.catch(() => {});
      return done;
    };
    try {
      return await work({ lease, set });
    } finally {
      await turn;
    }
  }

  try {
    return await leases.withLease(name, terms, (lease) => open(lease, work));
  } catch (error) {
    if (opened || !hasCode(error, "BUSY")) throw error;
    const { holder } = error;
    const who = holder ? quoted(holder.label) : "someone else";
    const message = `The array ${quoted(path)} is open for writing by ${who}. Try later, or wait for it with \`wait\`.`;
    throw Object.assign(about(name, "BUSY", message), { holder });
  }
}

/** With the lease beside the array, each `set` is one commit. */
function committer(lease: Lease, objects: Objects) {
  let unfinished: unknown;

  async function change(next: Plan[number]): Promise<Change> {
    const { key, whole, apply } = await next();
    const old = whole ? null : await objects.read(key);
    return { key, body: await apply(old?.body ?? null) };
  }

  async function* changes(plan: Plan, { concurrency, signal }: Pace) {
    for (let start = 0; start < plan.length; start += concurrency) {
      yield* await Promise.all(plan.slice(start, start + concurrency).map(change));
      signal?.throwIfAborted();
    }
  }

  return async (plan: Plan, pace: Pace) => {
    // The chunks that this call would read may lack that commit's cells, and it would then write over them.
    if (unfinished) {
      const message = "An earlier `set` of this writer may be only partly published. Call `withWriter` again.";
      throw new LeaseError("CONFLICT", message, { cause: unfinished });
    }
    try {
      await lease.commit(changes(plan, pace));
    } catch (error) {
      if (error instanceof LeaseError && (error.committed || error.code === "OUTCOME_UNKNOWN")) unfinished = error;
      throw error;
    }
  };
}

/**
 * A lease elsewhere cannot fence this bucket. So each chunk is read, the lease is proved by a renewal, and the chunk is
 * written on condition that it is as it was read. A successor's change comes after that read, and fails the condition.
 */
function confirmer(lease: Lease, objects: Objects) {
  let sent: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;

  // Chunks share a renewal, but only one that is sent after their reads.
  function confirm(): Promise<void> {
    if (!next) {
      next = sent.then(() => {
        next = undefined;
        return lease.renew();
      });
      sent = next.catch(() => {});
    }
    return next;
  }

  return (plan: Plan, pace: Pace) => eachEdit(plan, pace, (edit) => merge(objects, edit, "retry", confirm));
}
