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

/** A client for the leases under one prefix of one bucket. It holds no connection or timer, so it can be global. */
export class Leases {
  /** Conflict-checked writes to ordinary objects. */
  readonly objects: Objects;
  readonly #client: Client;

  constructor(settings: {
    store: Store;
    /** Where records go. Default "bucket-lease/". They hold your values, so do not serve it to the public. */
    prefix?: string | undefined;
    /** What others see as the holder, up to 256 bytes. Two callers with one label are still two. */
    label?: string | undefined;
    /** How long one store operation may take with its retries. Waiting for a lease is extra. Default 10 s. */
    timeout?: Duration | undefined;
    /**
     * Whether to prove before the first write that the store enforces conditions. By default every store is checked but
     * the vendors' own servers, `r2`, `sqlite` and `memory`. A `customStore` is always checked.
     */
    checkStore?: boolean | undefined;
    /**
     * Makes everything under the prefix temporary: a record that nobody has written for this long may be removed, by
     * `sweep`, a lifecycle rule or DynamoDB's time to live. At least a day. A value or result with no `keep` gets this
     * one. A longer `ttl`, `keep`, `cooldown` or period is INVALID, and so is a commit.
     */
    retention?: Duration | undefined;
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
   * Changes a lease's value in one conditional write, which this client's concurrent callers share. `change` must be
   * synchronous and pure, since it may run more than once. It returns the new value, or NO_VALUE to have none, and
   * never undefined. Resolves to the new value. If `change` throws, only this call rejects.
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
   * Removes all that users stored under the name, in one `kind` of record or by default in all. What has finished stays
   * finished, and tokens still rise. BUSY while it is held. false if there was nothing to remove.
   */
  erase(name: string, options?: KindOption): Promise<boolean> {
    return this.#call("erase", name, (caller) => erase(caller, name, options));
  }

  /**
   * Deletes the records that hold nothing and have not been written for an hour, with their objects, and what dead
   * callers left. UNSAFE_STORE where a delete cannot be conditional: use `retention` there.
   */
  sweep(options?: SweepOptions): Promise<Swept> {
    return this.#call("sweep", options?.startsWith, (caller) => sweep(caller, options));
  }

  /**
   * Holds the lease until `work` has settled. If `work` throws, the term ends as failed and that error is thrown.
   * Otherwise throws LOST if the lease passed to someone else meanwhile. Failing to reach the store for the release is
   * only a warning.
   */
  withLease<R, V = unknown>(name: string, options: AcquireOptions, work: Work<R, V>): Promise<R>;
  withLease<R, V = unknown>(name: string, work: Work<R, V>): Promise<R>;
  withLease<R, V>(name: string, second: AcquireOptions | Work<R, V>, third?: Work<R, V>): Promise<R> {
    return this.#call("withLease", name, (caller) => withLease(caller, name, ...withOptions(second, third)));
  }

  /**
   * Like `withLease`, for all of up to 100 names or none, with no deadlock. `work` gets the leases in the order of
   * `names`. Writes to several of them are not atomic.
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

  /** Throws BUSY if someone else still holds the lease when `wait` is over. */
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

  /** Whichever of up to 1,000 names is free, so that at most that many callers work at a time. */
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

  /** One read. null if the name was never used. */
  inspect<V = unknown>(name: string, options?: KindOption): Promise<LeaseStatus<V> | null> {
    return this.#call("inspect", name, (caller) => admin.inspect<V>(caller, name, options));
  }

  /** The callers who have a place in a lease's queue, in their order. One listing, and a read for each. */
  waiters(name: string): Promise<Waiter[]> {
    return this.#call("waiters", name, (caller) => admin.waiters(caller, name));
  }

  /** Every record of one kind, at one read each. */
  list(options?: ListOptions): AsyncIterable<LeaseStatus> {
    return reportedEach(this.#client, "list", options?.startsWith, (caller) => admin.list(caller, options));
  }

  /** Ends the current term, or with `token` only that one, so that its holder's writes fail. false if there was none. */
  revoke(name: string, options?: RevokeOptions): Promise<boolean> {
    return this.#call("revoke", name, (caller) => admin.revoke(caller, name, options));
  }

  /**
   * One caller per key runs `job`, and all get its result. If `job` throws, a later caller may run it again. If its
   * result cannot be stored, the key is done all the same, and every caller gets INVALID.
   */
  once<R>(key: string, job: Job<R>): Promise<{ ran: boolean; result: R }>;
  once<R>(key: string, options: OnceOptions, job: Job<R>): Promise<{ ran: boolean; result: R }>;
  once<R>(key: string, second: OnceOptions | Job<R>, third?: Job<R>) {
    return this.#call("once", key, (caller) => tasks.once<R>(caller, key, ...withOptions(second, third)));
  }

  /** Clears a `once` key, or with `kind` what keeps a job from running: a crash, a cooldown or a replaced schedule. */
  forget(key: string, options?: ForgetOptions): Promise<boolean> {
    return this.#call("forget", key, (caller) => admin.forget(caller, key, options));
  }

  /**
   * One caller per period runs `job`. A duration counts periods from the epoch, in UTC. With a schedule, the period is
   * that of the latest scheduled time that is due.
   */
  every<R>(name: string, period: Duration | Schedule, job: PeriodicJob<R>): Promise<Tick<R>>;
  every<R>(name: string, period: Duration | Schedule, options: EveryOptions, job: PeriodicJob<R>): Promise<Tick<R>>;
  every<R>(name: string, period: Duration | Schedule, second: EveryOptions | PeriodicJob<R>, third?: PeriodicJob<R>) {
    return this.#call("every", name, (caller) => tasks.every<R>(caller, name, period, ...withOptions(second, third)));
  }

  /** The lease's value if it is `fresh`. If not, one caller runs `job` for a new one, which the others wait for. */
  refresh<V>(
    name: string,
    options: RefreshOptions<V>,
    job: (old: V | undefined, run: Run) => Storable<V> | Promise<Storable<V>>,
  ): Promise<V> {
    return this.#call("refresh", name, (caller) => tasks.refresh<V>(caller, name, options, job));
  }

  /**
   * Makes sure that a run starts after this call. If none is under way, this caller runs `job`, and again for as long as
   * calls came meanwhile. If one is, it leaves a mark and resolves with `runs: 0`.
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
