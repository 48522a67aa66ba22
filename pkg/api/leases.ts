import { duration, optional, options, required } from "../base/arguments.js";
import { hasCode, invalid, keeping } from "../base/errors.js";
import type {
  AcquireOptions,
  Duration,
  ElectOptions,
  EveryOptions,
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
  Storable,
  Store,
  UpdateOptions,
} from "../base/types.js";
import { backendOf } from "../driver/backend.js";
import { Client } from "../driver/client.js";
import { runNow } from "../driver/operation.js";
import { hold } from "./acquire.js";
import * as admin from "./admin.js";
import { elect } from "./elect.js";
import type { Holding } from "./holding.js";
import { HeldLease, releaseAfterWork } from "./lease.js";
import { objectsOf } from "./objects.js";
import * as tasks from "./tasks.js";
import { update } from "./update.js";

type Update<V> = (value: V | undefined) => Storable<V>;
type Work<R, V> = (lease: Lease<V>) => R | Promise<R>;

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
    /** false skips the proof that the store enforces conditions. */
    checkStore?: boolean | undefined;
    onEvent?: ((event: LeaseEvent) => void) | undefined;
  }) {
    const given = options("Leases", settings, "store prefix label timeout checkStore onEvent");
    const forCore = {
      prefix: optional("prefix", given.prefix, "string"),
      label: optional("label", given.label, "string"),
      timeout: duration(given.timeout),
      checkStore: optional("checkStore", given.checkStore, "boolean"),
    };
    this.#client = new Client(backendOf(given.store), forCore, optional("onEvent", given.onEvent, "function"));
    runNow(this.#client, "validate");
    this.objects = objectsOf(this.#client);
  }

  /**
   * Changes a lease's value in one conditional write, which this client's concurrent callers share. `change` must be
   * synchronous and pure, since it may run more than once. Resolves to what it returned; if it throws, only this call
   * rejects.
   */
  update<V>(name: string, change: Update<V>): Promise<V>;
  update<V>(name: string, options: UpdateOptions, change: Update<V>): Promise<V>;
  update<V>(name: string, second: UpdateOptions | Update<V>, third?: Update<V>): Promise<V> {
    const [given, change] = typeof second === "function" && !third ? [{}, second] : [second, third];
    return update<V>(this.#client, name, given as UpdateOptions, change as Update<V>);
  }

  /**
   * Holds the lease until `work` has settled. If `work` throws, the term ends as failed and that error is thrown.
   * Otherwise throws LOST if the lease passed to someone else meanwhile. Failing to reach the store for the release is
   * only a warning.
   */
  withLease<R, V = unknown>(name: string, options: AcquireOptions, work: Work<R, V>): Promise<R>;
  withLease<R, V = unknown>(name: string, work: Work<R, V>): Promise<R>;
  async withLease<R, V>(name: string, second: AcquireOptions | Work<R, V>, third?: Work<R, V>): Promise<R> {
    const [given, work] = typeof second === "function" && !third ? [{}, second] : [second, third as Work<R, V>];
    if (typeof given === "function") options("withLease", given, "");
    required("work", work, "function");
    const holding = await this.#acquire("withLease", [name], given as AcquireOptions, true);
    let result: R;
    try {
      result = await work(new HeldLease(holding));
    } catch (error) {
      await releaseAfterWork(holding, true).catch(() => {});
      throw error;
    }
    return keeping(result, releaseAfterWork(holding, false));
  }

  /** Throws BUSY if someone else still holds the lease when `wait` is over. */
  async acquire<V = unknown>(name: string, options?: AcquireOptions): Promise<Lease<V>> {
    return new HeldLease(await this.#acquire("acquire", [name], options));
  }

  /** Like `acquire`, with null for BUSY. */
  async tryAcquire<V = unknown>(name: string, options?: AcquireOptions): Promise<Lease<V> | null> {
    try {
      return new HeldLease(await this.#acquire("tryAcquire", [name], options));
    } catch (error) {
      if (hasCode(error, "BUSY")) return null;
      throw error;
    }
  }

  /** Whichever of up to 1,000 names is free, so that at most that many callers work at a time. */
  async acquireAny<V = unknown>(names: readonly string[], options?: AcquireOptions): Promise<Lease<V>> {
    if (!Array.isArray(names)) throw invalid('`acquireAny` takes an array of names, such as ["slot-1", "slot-2"].');
    return new HeldLease(await this.#acquire("acquireAny", names, options));
  }

  #acquire(
    call: string,
    names: readonly string[],
    given: AcquireOptions | undefined,
    scoped = false,
  ): Promise<Holding> {
    const known = options(call, given, "ttl wait autoRenew maxHold info signal");
    return hold(this.#client, { recipe: "plain", names, options: known, scoped });
  }

  /** Takes up the term that `handOff` left, token and all. A second use of the ticket is LOST. */
  async resume<V = unknown>(ticket: string, given?: Pick<AcquireOptions, "autoRenew" | "signal">): Promise<Lease<V>> {
    const resume = { ticket: required("ticket", ticket, "string") };
    const known = options("resume", given, "autoRenew signal");
    return new HeldLease(await hold(this.#client, { recipe: { resume }, names: [], options: known, scoped: false }));
  }

  /** One read. null if the name was never used. */
  inspect<V = unknown>(name: string, options?: KindOption): Promise<LeaseStatus<V> | null> {
    return admin.inspect(this.#client, name, options);
  }

  /** Every record of one kind, at one read each. */
  list(options?: ListOptions): AsyncIterable<LeaseStatus> {
    return admin.list(this.#client, options);
  }

  /** Ends the current term, or with `token` only that one, so that its holder's writes fail. false if there was none. */
  revoke(name: string, options?: RevokeOptions): Promise<boolean> {
    return admin.revoke(this.#client, name, options);
  }

  /**
   * One caller per key runs `job`, and all get its result. If `job` throws, a later caller may run it again. If its
   * result cannot be stored, the key is done all the same, and every caller gets INVALID.
   */
  once<R>(
    key: string,
    options: OnceOptions,
    job: (run: Run) => Storable<R> | Promise<Storable<R>>,
  ): Promise<{ ran: boolean; result: R }> {
    return tasks.once<R>(this.#client, key, options, job);
  }

  /** Clears a `once` key, or with `kind` an abandoned `every` or `refresh`, so that it can run again. */
  forget(key: string, options?: KindOption): Promise<boolean> {
    return admin.forget(this.#client, key, options);
  }

  /** One caller per period runs `job`. Periods are counted from the epoch, in UTC. */
  every<R>(
    name: string,
    period: Duration,
    options: EveryOptions,
    job: (run: Run & { periodStart: Date }) => Storable<R> | Promise<Storable<R>>,
  ): Promise<{ ran: true; result: R } | { ran: false; reason: "done" | "busy" }> {
    return tasks.every<R>(this.#client, name, period, options, job);
  }

  /** The lease's value if it is `fresh`. If not, one caller runs `job` for a new one, which the others wait for. */
  refresh<V>(
    name: string,
    options: RefreshOptions<V>,
    job: (old: V | undefined, run: Run) => Storable<V> | Promise<Storable<V>>,
  ): Promise<V> {
    return tasks.refresh<V>(this.#client, name, options, job);
  }

  /**
   * Runs `lead` for each term won, and keeps campaigning, outages included, until `signal` aborts. `lead` should return
   * when `lease.signal` aborts; returning sooner resigns. If it throws while still leader, this resigns and rejects,
   * unless the error is this lease's own UNAVAILABLE or OUTCOME_UNKNOWN.
   */
  elect<V = unknown>(name: string, options: ElectOptions, lead: (lease: Lease<V>) => unknown): Promise<void> {
    return elect(this.#client, name, options, lead);
  }

  /** Reads every `interval` (default 1 s), and yields the first status and each change. Ends when `signal` aborts. */
  observe<V = unknown>(name: string, options?: ObserveOptions): AsyncIterable<LeaseStatus<V> | null> {
    return admin.observe<V>(this.#client, name, options);
  }
}
