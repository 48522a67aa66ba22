// Declared here, so that programs without the DOM's types can use them.
import type { Duration } from "bucket-lease";

export interface LockManagerOptions {
  /** How long a lock outlives a holder that has died or is cut off: from 1 s (3 s on R2) to 30 days. Default 30 s. */
  ttl?: Duration | undefined;
}

export interface LockOptions {
  /** Default "exclusive". */
  mode?: "exclusive" | "shared" | undefined;
  /** Call back with null instead of waiting. */
  ifAvailable?: boolean | undefined;
  /** Take it from its holders, ahead of the queue. Those in other clients find out when they next renew or release. */
  steal?: boolean | undefined;
  /** Cancels the request. Ignored once the lock is granted. */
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

/** `navigator.locks` across machines. An exclusive lock is the lease of its name. */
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

  /** Of every client under the prefix. It reads the record of every lease, and is not atomic. */
  query(): Promise<LockManagerSnapshot>;
}
