// Declared here, so that programs without the DOM's types can use them.
import type { Duration } from "bucket-lease";

export interface LockManagerOptions {
  /**
   * How long a lock outlives a holder that has died or is cut off: from 1 s (3 s on R2 and Google) to 30 days. Default
   * 30 s.
   */
  ttl?: Duration | undefined;
}

export interface LockOptions {
  /** Default "exclusive". */
  mode?: "exclusive" | "shared" | undefined;
  /** Call back with null instead of waiting. Two clients that try at the same moment can both get null. */
  ifAvailable?: boolean | undefined;
  /**
   * Take the lock from its holders, ahead of the queue. Their requests reject with an AbortError, and their callbacks
   * run on. Those in other clients find out when they next renew or release.
   */
  steal?: boolean | undefined;
  /** Cancels the wait, which otherwise has no end. It is ignored once the lock is granted. */
  signal?: AbortSignal | undefined;
}

interface AnyLock {
  readonly name: string;
  /** Aborts when the work should stop: with an AbortError if the lock is stolen, or with EXPIRED if it runs out. */
  readonly signal: AbortSignal;
}

interface ExclusiveLock extends AnyLock {
  readonly mode: "exclusive";
  /** The fencing token: that of the lease of this name, and so higher for each exclusive holder. */
  readonly token: number;
}

interface SharedLock extends AnyLock {
  readonly mode: "shared";
  readonly token?: undefined;
}

export type Lock = ExclusiveLock | SharedLock;

export interface LockInfo {
  name: string;
  mode: "exclusive" | "shared";
  /** Random for each manager. For any other holder or waiter, its label. */
  clientId: string;
}

export interface LockManagerSnapshot {
  held: LockInfo[];
  /** Each name's are in their order. */
  pending: LockInfo[];
}

type Waits = { ifAvailable?: false | undefined };
type Exclusive = { mode?: "exclusive" | undefined };

/**
 * `navigator.locks` across machines, which is assignable to the DOM's LockManager. Arguments are converted and refused
 * as the standard says, so an unknown option is ignored. An exclusive lock is the lease of its name, and leaves that
 * lease's value as it is. It differs from a browser's in these ways:
 *
 * - Its scope is a store and a prefix. A name must be 1 to 512 bytes of well-formed Unicode, or it is a
 *   NotSupportedError.
 * - A holder that dies, pauses or is cut off loses the lock after `ttl`, and must ask again. A dead waiter holds up the
 *   queue for 10 s.
 * - One client's requests are granted in order. Between clients, order holds once the earlier request has its place,
 *   except that a writer which arrives just as the lock falls free can go first. For strict order among writers, take
 *   the lease with `fair`. Readers of different clients, or of a Worker's different requests, start in any order.
 * - A call can reject with a LeaseError, such as UNAVAILABLE, or BUSY beyond 1,000 waiters or readers. A request that
 *   has its place waits out an outage, and a release that cannot reach the store is only a warning.
 * - When a waiting writer aborts, the readers behind it join those who hold, as the standard says. Chromium keeps them
 *   waiting.
 *
 * An uncontended lock costs what a lease does, or five requests if it is shared. One client's readers that ask together
 * share those requests, and count as one reader.
 */
export interface LockManager {
  /**
   * Holds the lock until `callback` has settled, and then settles as it did. If the lock is stolen or runs out first,
   * rejects at once with the reason of `lock.signal`.
   */
  request<R>(name: string, callback: (lock: ExclusiveLock) => R): Promise<Awaited<R>>;
  request<R>(
    name: string,
    options: LockOptions & Waits & Exclusive,
    callback: (lock: ExclusiveLock) => R,
  ): Promise<Awaited<R>>;
  request<R>(
    name: string,
    options: LockOptions & Exclusive,
    callback: (lock: ExclusiveLock | null) => R,
  ): Promise<Awaited<R>>;
  request<R>(name: string, options: LockOptions & Waits, callback: (lock: Lock) => R): Promise<Awaited<R>>;
  request<R>(name: string, options: LockOptions, callback: (lock: Lock | null) => R): Promise<Awaited<R>>;

  /**
   * Lists the held and waiting locks of every client under the prefix, including every held lease. It is not atomic,
   * and counts another client's readers as of their last renewal. It costs two listings, and a read for each lease,
   * place and readers' record.
   */
  query(): Promise<LockManagerSnapshot>;
}
