import { duration, optional, options } from "../base/arguments.js";
import { hasCode, invalid } from "../base/errors.js";
import { ATTACHMENTS, CONFORMANCE, LOCKS } from "../base/internal.js";
import type {
  AcquireOptions,
  Defined,
  Duration,
  ElectOptions,
  EveryOptions,
  ForgetOptions,
  KindOption,
  Lease,
  LeaseEvent,
  LeaseStatus,
  ListOptions,
  Objects,
  ObserveOptions,
  OnceOptions,
  RefreshOptions,
  RevokeOptions,
  Run,
  RunOptions,
  Schedule,
  Storable,
  Store,
  SweepOptions,
  Swept,
  TakeOptions,
  Tick,
  UnfinishedOptions,
  UpdateOptions,
  Waiter,
} from "../base/types.js";
import { backendOf } from "../driver/backend.js";
import { Caller, reported, reportedEach } from "../driver/caller.js";
import { Client } from "../driver/client.js";
import { runNow } from "../driver/operation.js";
import * as admin from "./admin.js";
import { erase, sweep } from "./cleanup.js";
import { conformanceOf } from "./conformance.js";
import { elect } from "./elect.js";
import { acquireLease, resume, withLease, withLeases } from "./leasing.js";
import { locksOf } from "./locks.js";
import { attachmentsOf, objectsOf } from "./objects.js";
import * as tasks from "./tasks.js";
import { take, update } from "./update.js";

// With two signatures to choose from, TypeScript types `(n = 0) => n + 1` by its default, and not as unknown.
type Update<V, R = Defined<V>> = ((value: V | undefined) => R) | (unknown extends V ? () => R : never);
// Any symbol, since TypeScript widens `() => NO_VALUE` to that.
type UpdateOrRemove<V> = Update<V, Defined<V> | symbol>;
type Work<R, V> = (lease: Lease<V>) => R | Promise<R>;

type WorkOnAll<R, V, Names> = (leases: { -readonly [Index in keyof Names]: Lease<V> }) => R | Promise<R>;
type Job<R, Given = Run> = (run: Given) => Storable<R> | Promise<Storable<R>>;
type PeriodicJob<R> = Job<R, Run & { periodStart: Date }>;

/** For the calls whose options may be left out before their function. */
function withOptions<Second, F>(second: Second, third: F | undefined) {
  return (typeof second === "function" && !third ? [{}, second] : [second, third]) as [Exclude<Second, F>, F];
}

/**
 * A client for the leases under one prefix of one store. It holds no connection or timer when idle, so keep it in a
 * global. Its concurrent callers of a name then share requests, and are served in the order of their calls.
 *
 * A name or key is 1 to 512 bytes of well-formed Unicode. An option that a call does not know is INVALID, so that a
 * misspelling cannot weaken a promise.
 */
export class Leases {
  /** Conflict-checked writes to ordinary objects. */
  readonly objects: Objects;
  readonly #client: Client;

  constructor(settings: {
    store: Store;
    /** Where records go, in up to 256 bytes. Default "bucket-lease/". They hold your values, so keep it private. */
    prefix?: string | undefined;
    /** What others see as the holder, in up to 256 bytes. Default "unnamed". It is not an identity. */
    label?: string | undefined;
    /**
     * How long one store operation may take with its retries: from 100 ms to 1 hour. Default 10 s. Waiting for a lease
     * is extra, and so are large uploads, and replies that keep arriving at over 16 kB/s.
     */
    timeout?: Duration | undefined;
    /**
     * Whether to prove before the first write that the store enforces conditions. That takes two or three requests, once
     * for each store object. By default every store is checked but the vendors' own servers, `r2`, `sqlite` and
     * `memory`. A `customStore` is always checked, with two reads more.
     */
    checkStore?: boolean | undefined;
    /**
     * Makes everything under the prefix temporary: a record that nobody has written for this long may be removed, by
     * `sweep`, a lifecycle rule or DynamoDB's time to live. It is from 1 day to 100 years. Give all clients of the
     * prefix the same one, since a sweep spares the records of a client that has none, but a rule does not.
     *
     * A value or result with no `keep` gets this one, and each new value renews it. A longer `ttl`, `keep`, `cooldown`
     * or period is INVALID, and so are a tick whose period began longer ago and any commit. A holder that has not
     * written for this long is LOST, and a reader stops renewing an hour and its ttl before then.
     */
    retention?: Duration | undefined;
    /** Gets each event. With no listener, the process prints the first warning of each kind to `console.warn`. */
    onEvent?: ((event: LeaseEvent) => void) | undefined;
  }) {
    const given = options("Leases", settings, "store prefix label timeout checkStore retention onEvent");
    const forCore = {
      prefix: optional("prefix", given.prefix, "string"),
      label: optional("label", given.label, "string"),
      timeout: duration(given.timeout),
      retention: duration(given.retention),
      checkStore: optional("checkStore", given.checkStore, "boolean"),
    };
    this.#client = new Client(backendOf(given.store), forCore, optional("onEvent", given.onEvent, "function"));
    this.#client.timeoutMs = runNow<"ms">(new Caller(this.#client), "validate").ms;
    this.objects = objectsOf(this.#client);
    Object.defineProperty(this, ATTACHMENTS, { value: attachmentsOf(this.#client) });
    Object.defineProperty(this, LOCKS, { value: locksOf(this.#client) });
    Object.defineProperty(this, CONFORMANCE, { value: conformanceOf(this.#client) });
  }

  #call<T>(operation: string, name: unknown, call: (caller: Caller) => Promise<T>): Promise<T> {
    return reported(this.#client, operation, name, call);
  }

  /**
   * Changes a lease's value without holding the lease, and resolves to the new value. The change applies exactly once,
   * unless the error is OUTCOME_UNKNOWN. It costs a read and a write, which up to 1,024 of this client's callers share.
   *
   * `change` must be synchronous and pure, since it may run more than once, and in another caller's async context. It
   * returns the new value, which may be null, or NO_VALUE to have none, and never undefined. Returning the same JSON
   * causes no write, unless `keep` moves its end. If `change` throws, only this call rejects.
   *
   * It is BUSY if someone holds the lease for all of `wait`, or if rivals keep winning for `wait` and `timeout`. So
   * inside `withLease` on the same name, use `setValue`. Once the store has answered, an outage is retried until `wait`
   * is over. Each write raises the token and shows in `history`, but does not hide a crash from the next holder's
   * `previous`.
   */
  update<V>(name: string, change: Update<V>): Promise<V>;
  update<V>(name: string, options: UpdateOptions, change: Update<V>): Promise<V>;
  update<V>(name: string, change: UpdateOrRemove<V>): Promise<V | undefined>;
  update<V>(name: string, options: UpdateOptions, change: UpdateOrRemove<V>): Promise<V | undefined>;
  update(name: string, second: UpdateOptions | UpdateOrRemove<unknown>, third?: UpdateOrRemove<unknown>) {
    return this.#call("update", name, (caller) => update(caller, name, ...withOptions(second, third)));
  }

  /** Removes the value and returns it. Of any number of callers, one gets it. */
  take<V = unknown>(name: string, options?: TakeOptions): Promise<V | undefined> {
    return this.#call("take", name, (caller) => take<V>(caller, name, options));
  }

  /**
   * Removes all that your program stored under the name, in one `kind` of record or by default in all: its value or
   * result, steps, progress, fingerprint, input, errors, labels, `info`, staged objects and stored responses. An
   * accepted commit is published first. It is BUSY while the name has a holder, readers or waiters, and false if there
   * was nothing.
   *
   * Tokens and finished periods stand. A finished `once` key stays finished, with undefined as its result, and an
   * unfinished one is ABANDONED until `forget`. It cannot reach the name itself, your own objects, old versions and
   * soft-deleted copies, the places of fair `acquireAny` callers, or the `locks/` folder of format 1.
   */
  erase(name: string, options?: KindOption): Promise<boolean> {
    return this.#call("erase", name, (caller) => erase(caller, name, options));
  }

  /**
   * Deletes the records that hold nothing and have not been written for an hour, and what dead callers left. A record
   * stays while it has a holder, a reader, a value, a result or cooldown that still counts, a finished period, steps,
   * an unpublished commit, or the mark of a crash, failure or revocation. With a `retention`, older records go too.
   *
   * It is safe beside any other call. It costs a listing for each 1,000 keys, a read for each record over an hour old,
   * and the deletes. It is UNSAFE_STORE where a delete cannot be conditional, as on R2 and MinIO.
   */
  sweep(options?: SweepOptions): Promise<Swept> {
    return this.#call("sweep", options?.startsWith, (caller) => sweep(caller, options));
  }

  /**
   * Holds the lease until `work` has settled. If `work` throws, the term ends as failed and that error is thrown.
   * Otherwise throws LOST if the lease passed to someone else meanwhile. Failing to reach the store for the release is
   * only a warning. It costs three requests, or two when this client repeats it.
   */
  withLease<R, V = unknown>(name: string, options: AcquireOptions, work: Work<R, V>): Promise<R>;
  withLease<R, V = unknown>(name: string, work: Work<R, V>): Promise<R>;
  withLease<R, V>(name: string, second: AcquireOptions | Work<R, V>, third?: Work<R, V>): Promise<R> {
    return this.#call("withLease", name, (caller) => withLease(caller, name, ...withOptions(second, third)));
  }

  /**
   * Like `withLease`, for all of up to 100 names or none, with no deadlock. `work` gets the leases in the order of
   * `names`. `wait` is for all of them together, and those already won stay held meanwhile. It throws LOST if any one
   * passed to someone else. Writes to several of them are not atomic.
   */
  withLeases<R, V = unknown, const Names extends readonly string[] = string[]>(
    names: Names,
    options: AcquireOptions,
    work: WorkOnAll<R, V, Names>,
  ): Promise<R>;
  withLeases<R, V = unknown, const Names extends readonly string[] = string[]>(
    names: Names,
    work: WorkOnAll<R, V, Names>,
  ): Promise<R>;
  withLeases<R, V>(
    names: string[],
    second: AcquireOptions | WorkOnAll<R, V, string[]>,
    third?: WorkOnAll<R, V, string[]>,
  ) {
    return this.#call("withLeases", names?.[0], (caller) => withLeases(caller, names, ...withOptions(second, third)));
  }

  /** Takes the lease, which you must release. Throws BUSY if someone else still holds it when `wait` is over. */
  acquire<V = unknown>(name: string, options?: AcquireOptions): Promise<Lease<V>> {
    return this.#call("acquire", name, (caller) => acquireLease<V>(caller, "acquire", [name], options));
  }

  /** Like `acquire`, with null for BUSY. */
  async tryAcquire<V = unknown>(name: string, options?: AcquireOptions): Promise<Lease<V> | null> {
    try {
      return await this.#call("tryAcquire", name, (caller) => acquireLease<V>(caller, "tryAcquire", [name], options));
    } catch (error) {
      if (hasCode(error, "BUSY")) return null;
      throw error;
    }
  }

  /**
   * Takes whichever of up to 1,000 names is free, so that at most that many callers work at a time. Each poll reads
   * every name. With `fair`, callers share a queue only if they give the same set of names, and `waiters` does not show
   * it.
   */
  acquireAny<V = unknown>(names: readonly string[], options?: AcquireOptions): Promise<Lease<V>> {
    return this.#call("acquireAny", names?.[0], (caller) => {
      if (!Array.isArray(names)) throw invalid('`acquireAny` takes an array of names, such as ["slot-1", "slot-2"].');
      return acquireLease<V>(caller, "acquireAny", names, options);
    });
  }

  /** Takes up the term that `handOff` left, token and all. A second use of the ticket is LOST. */
  resume<V = unknown>(ticket: string, options?: Pick<AcquireOptions, "autoRenew" | "signal">): Promise<Lease<V>> {
    return this.#call("resume", "", (caller) => resume<V>(caller, ticket, options));
  }

  /** Reads the status of a name, or null if it was never used. `kind` defaults to "lease". */
  inspect<V = unknown>(name: string, options?: KindOption): Promise<LeaseStatus<V> | null> {
    return this.#call("inspect", name, (caller) => admin.inspect<V>(caller, name, options));
  }

  /** The callers who have a place in a lease's queue, in their order. One listing, and a read for each. */
  waiters(name: string): Promise<Waiter[]> {
    return this.#call("waiters", name, (caller) => admin.waiters(caller, name));
  }

  /**
   * Gives the status of every record of one `kind`, by default "lease", at one read each. An object that is no record
   * is skipped with a warning.
   */
  list(options?: ListOptions): AsyncIterable<LeaseStatus> {
    return reportedEach(this.#client, "list", options?.startsWith, (caller) => admin.list(caller, options));
  }

  /**
   * Ends the current term and keeps the value, so that its holder's writes fail. Without `token` it also fences the
   * lock's readers. `kind` defaults to "lease". Resolves to false if there was nothing to revoke.
   */
  revoke(name: string, options?: RevokeOptions): Promise<boolean> {
    return this.#call("revoke", name, (caller) => admin.revoke(caller, name, options));
  }

  /**
   * One caller per key runs `job`, and all get its result. If `job` throws, a later caller may run it again. If its
   * result cannot be stored, the key is done all the same, and every caller gets INVALID. If the store is down from the
   * job's end until its lease runs out, the error is OUTCOME_UNKNOWN, with the `result`. A new key costs two requests.
   */
  once<R>(key: string, job: Job<R>): Promise<{ ran: boolean; result: R }>;
  once<R>(key: string, options: OnceOptions, job: Job<R>): Promise<{ ran: boolean; result: R }>;
  once<R>(key: string, second: OnceOptions | Job<R>, third?: Job<R>) {
    return this.#call("once", key, (caller) => tasks.once<R>(caller, key, ...withOptions(second, third)));
  }

  /**
   * Lets a job run again, and resolves to whether anything was in its way. It clears a `once` result with its stored
   * response, an abandoned run, a cooldown, a replaced schedule, or a period that a wrong clock ran. `kind` defaults to
   * "once". It is BUSY while the job runs.
   */
  forget(key: string, options?: ForgetOptions): Promise<boolean> {
    return this.#call("forget", key, (caller) => admin.forget(caller, key, options));
  }

  /**
   * One caller per period runs `job`. A duration, from 1 s to 366 days, counts periods from the epoch in UTC. With a
   * schedule, the period is that of the latest scheduled time that is due. A period up to the last finished one runs
   * only with `force`. A result that cannot be stored is INVALID, but its period is done. A tick costs three requests,
   * or one if the period is done.
   */
  every<R>(name: string, period: Duration | Schedule, job: PeriodicJob<R>): Promise<Tick<R>>;
  every<R>(name: string, period: Duration | Schedule, options: EveryOptions, job: PeriodicJob<R>): Promise<Tick<R>>;
  every<R>(name: string, period: Duration | Schedule, second: EveryOptions | PeriodicJob<R>, third?: PeriodicJob<R>) {
    return this.#call("every", name, (caller) => tasks.every<R>(caller, name, period, ...withOptions(second, third)));
  }

  /**
   * Gives the lease's value if it is `fresh`, for one read. If not, one caller runs `job` for a new one, which the
   * others wait for. If `job` returns undefined or something that cannot be stored, they all get INVALID, the old value
   * stays, and a later call treats that run as a crash.
   */
  refresh<V>(
    name: string,
    options: RefreshOptions<V>,
    job: (old: V | undefined, run: Run) => Storable<V> | Promise<Storable<V>>,
  ): Promise<V> {
    return this.#call("refresh", name, (caller) => tasks.refresh<V>(caller, name, options, job));
  }

  /**
   * Makes sure that a run starts after this call. If none is under way, this caller runs `job`, and again for as long
   * as calls came meanwhile. If one is, it leaves a mark and resolves with `runs: 0`. After a throw or a crash the run
   * stays owed. Each run starts with no steps, and stores no result. It holds the lease of its name, so do not give
   * that name to `refresh`. A call costs six requests, or up to four during a run.
   */
  coalesce(name: string, job: (run: Run) => unknown): Promise<{ runs: number }>;
  coalesce(name: string, options: RunOptions, job: (run: Run) => unknown): Promise<{ runs: number }>;
  coalesce(name: string, second: RunOptions | ((run: Run) => unknown), third?: (run: Run) => unknown) {
    return this.#call("coalesce", name, (caller) => tasks.coalesce(caller, name, ...withOptions(second, third)));
  }

  /**
   * Work that is owed and that nobody is doing: `once` jobs with an `input` that failed or crashed, and `coalesce` names
   * with a mark or an unfinished run. One listing, and a read for each that is owed or running.
   */
  unfinished(options?: UnfinishedOptions): AsyncIterable<LeaseStatus> {
    return reportedEach(this.#client, "unfinished", options?.startsWith, (caller) => admin.unfinished(caller, options));
  }

  /**
   * Runs `lead` for each term won, and keeps campaigning, outages included, until `signal` aborts. `lead` should return
   * when `lease.signal` aborts; returning sooner resigns. If it throws while still leader, this resigns and rejects,
   * unless the error is this lease's own UNAVAILABLE or OUTCOME_UNKNOWN.
   */
  elect<V = unknown>(name: string, options: ElectOptions, lead: (lease: Lease<V>) => unknown): Promise<void> {
    return this.#call("elect", name, (caller) => elect(caller, name, options, lead));
  }

  /** Reads every `interval` (default 1 s), and yields the first status and each change. Ends when `signal` aborts. */
  observe<V = unknown>(name: string, options?: ObserveOptions): AsyncIterable<LeaseStatus<V> | null> {
    return reportedEach(this.#client, "observe", name, (caller) => admin.observe<V>(caller, name, options));
  }
}
