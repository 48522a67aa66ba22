// Leases, and the options for taking one.
import type { Change } from "./objects.js";
import type { Duration, Storable } from "./values.js";

/**
 * Which family of records a name is in. `once` and `every` each have their own. Everything else uses "lease", including
 * `update`, `refresh`, `coalesce`, `elect` and locks. "lock" means the same as "lease".
 */
export type Kind = "lease" | "once" | "every" | "lock";

/** How a holder's time with a lease ended. "failed" means that it was released after its work threw. */
export type TermEnd = "released" | "failed" | "expired" | "revoked";

/** The options of `withLease`, `withLeases`, `acquire`, `tryAcquire` and `acquireAny`. */
export interface AcquireOptions {
  /** How long the lease outlives its last write: from 1 s (3 s on R2 and Google) to 30 days. Default 30 s. */
  ttl?: Duration | undefined;
  /** How long to wait while someone else holds the lease. Default 0. Infinity is allowed. */
  wait?: Duration | undefined;
  /** Whether to renew in the background, every third of `ttl`. Default true. */
  autoRenew?: boolean | undefined;
  /**
   * Stop renewing after this long, which is at least 1 s, so that a job that hangs cannot keep the lease. The lease
   * then ends within one `ttl`. By default there is no limit.
   */
  maxHold?: Duration | undefined;
  /** Up to 16 KiB of JSON that others see while you hold the lease. */
  info?: unknown;
  /**
   * Take a place in the name's queue, and never pass a waiter who has one. Default false. Callers without it are not
   * held back, so give it to all. With no `wait`, the call is BUSY if anyone is waiting, even while the lease is free.
   *
   * A waiter that gives up deletes its place, and a dead one's lasts 10 s. A queue has 1,000 places, beyond which
   * callers are BUSY, but one client's callers who stand side by side share a place. An uncontended call costs one more
   * request. It is UNSAFE_STORE where a listing can miss a recent write, and DENIED if the folder `pending/~queue/` is.
   */
  fair?: boolean | undefined;
  /**
   * Cancels the wait, and the call rejects with its reason. Later it aborts the lease's or run's own `signal`, and does
   * not release.
   */
  signal?: AbortSignal | undefined;
}

/**
 * One holder's time with a lease, which is called a term. Its writes go one at a time, and each also renews.
 *
 * `await using` releases it. Unlike `withLease`, that never throws LOST, and does not mark the term as failed when the
 * block throws. In Node, a lease from `acquire` does not keep the process alive, while `withLease`, a job and `elect`
 * do. In Workers, a lease belongs to the request that acquired it.
 */
export interface Lease<V = unknown> extends AsyncDisposable {
  readonly name: string;
  /** The fencing token: a safe integer that rises with each acquisition. It starts near the time in milliseconds. */
  readonly token: number;
  /** Up to 256 KiB of JSON, which each holder leaves to the next. It is as of this holder's last write. */
  readonly value: V | undefined;
  /** How the last term ended. Unless it is "none" or "released", check for half-done work. */
  readonly previous: "none" | TermEnd;
  /**
   * Whether the ttl is still running by the local clock. Only a write is proof, and one that succeeds after expiry
   * makes this true again.
   */
  readonly held: boolean;
  /** How long `held` stays true without another write. */
  readonly remainingMs: number;
  /**
   * Aborts for good, with EXPIRED when the ttl runs out, or with LOST when a write finds that the lease has passed on.
   * A release does not abort it.
   */
  readonly signal: AbortSignal;

  /** Starts the ttl afresh. A new `ttl` holds for later renewals too. */
  renew(options?: { ttl?: Duration | undefined }): Promise<void>;
  /** Stores the value. Throws LOST, and writes nothing, once anyone else has acquired or revoked the lease. */
  setValue<T extends V>(value: Storable<T>): Promise<void>;
  /**
   * Writes and deletes objects, and sets `value`, under the same fence as `setValue`. Either none of the changes is
   * published or all are, if need be by the next holder. An error with `committed` means that it was accepted.
   * `onProgress` hears how many objects have been staged, and then published.
   *
   * Await a commit before you change its bodies or write through the lease again, or a later `setValue` can land first.
   * After a failure, commit again with a new iterable, since a used one has lost changes.
   *
   * A commit may have 100,000 changes. Bad keys, headers and sizes are INVALID, and a missing right is normally DENIED,
   * before any key changes. Changes are taken from the iterable only as there is room: up to 16 transfers and 32 MiB at
   * a time. An object is in memory more than once on its way, so in a Worker keep bodies well under their limit.
   *
   * Each change costs 4 or 5 requests, and the commit about 10 more. A Worker on the free plan therefore has room for
   * about 190 objects through `r2`, or 8 through `s3`, and on the paid plan for about 1,900 through `r2`. Only the
   * staging must fit in one invocation, because publishing keeps its progress.
   */
  commit<T extends V = V>(
    changes: Iterable<Change> | AsyncIterable<Change>,
    options?: { value?: Storable<T>; onProgress?: (progress: { phase: "stage" | "publish"; done: number }) => void },
  ): Promise<void>;
  /**
   * Gives the lease back, and stores `value` in the same write. `failed` tells the next holder that work may be half
   * done. A second call does no harm. If the lease was lost, this resolves to false, or with a `value` throws LOST. If
   * the store rejects the release, as with DENIED, you still hold the lease.
   */
  release<T extends V = V>(options?: { value?: Storable<T>; failed?: boolean | undefined }): Promise<boolean>;
  /** Stops using the lease here, still held, and gives a ticket for `resume`. Nobody renews it meanwhile. */
  handOff(): Promise<string>;
}

export type ElectOptions = Pick<AcquireOptions, "ttl" | "info"> & { signal: AbortSignal };
