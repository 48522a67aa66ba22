import type { LeaseStatus } from "./types.js";

const brand = Symbol.for("bucket-lease.error");

/**
 * Every failure of this package: a `code` to act on, and a message that names the cause and the fix. Your own code's
 * errors, and the reason of a signal, reach you unchanged.
 */
export class LeaseError extends Error {
  /**
   * What went wrong.
   *
   * - `BUSY`: Someone else holds the lease, or is ahead in its queue. Try later, or use `wait`.
   * - `LOST`: The lease has passed on, and the write did not apply and never will. Acquire it again and redo the work.
   * - `EXPIRED`: The ttl ran out unrenewed. This is the reason of a lease's signal. Stop any work that is not fenced.
   * - `ABANDONED`: A run crashed or threw, and `afterCrash`, `afterError` or `maxAttempts` forbids another. Find out
   *   what it did, and then call `forget`.
   * - `FAILED`: A job threw, and its `cooldown` is not over. Try again at `retryAt`, or end the cooldown with `forget`.
   * - `CONFLICT`, `EXISTS`: Another writer changed or created the object. Read it again.
   * - `MISMATCH`: The `once` key was used with another fingerprint, so use a new key. From `every`, the schedule was
   *   just replaced or a wrong clock ran a future period. Give all callers one schedule, or call `forget`.
   * - `OUTCOME_UNKNOWN`: The write may have applied, or may yet. Read before you repeat it.
   * - `UNAVAILABLE`: The store did not answer in time, and none of your data was written. Try again. An acquisition may
   *   still have landed, and it then holds the lease for one ttl, spends its ticket, and counts as a crashed run. A
   *   call with `wait` retries by itself and takes that lease up, and a later call on the same client releases it.
   * - `DENIED`, `MISCONFIGURED`: The keys, permissions, bucket, region, endpoint or certificate are wrong, or a Worker
   *   is out of subrequests. If you have the right that the message names, look for a bucket policy that demands a
   *   header, or on Azure for a firewall.
   * - `UNSAFE_STORE`: The store does not enforce conditions, or lacks what this call needs. `fair`, shared locks,
   *   `input`, `coalesce` and `unfinished` need listings that are never stale. `sweep` and a commit's `delete` need
   *   conditional deletes. `sweep` and the `keep` of `update` need the store's time.
   * - `CORRUPT`: The record's key holds something else. Move that away, or change `prefix`.
   * - `INVALID`: An argument or setting is wrong, or a result cannot be stored.
   */
  readonly code:
    | "BUSY"
    | "LOST"
    | "EXPIRED"
    | "ABANDONED"
    | "FAILED"
    | "CONFLICT"
    | "EXISTS"
    | "MISMATCH"
    | "OUTCOME_UNKNOWN"
    | "UNAVAILABLE"
    | "DENIED"
    | "MISCONFIGURED"
    | "UNSAFE_STORE"
    | "CORRUPT"
    | "INVALID";
  /** The name or key that it concerns. */
  declare readonly lease?: string;
  /** With BUSY: who has the lease. */
  declare readonly holder?: LeaseStatus["holder"];
  /** What your work returned, if it finished before the error. Not enumerable, so that logs do not show it. */
  declare readonly result?: unknown;
  /** With FAILED: when the job may run again. */
  declare readonly retryAt?: Date;
  /** From `commit`: it was accepted, and this holder or the next will publish the rest. */
  declare readonly committed?: boolean;

  constructor(code: LeaseError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

Object.defineProperties(LeaseError.prototype, {
  name: { value: "LeaseError", writable: true, configurable: true },
  [brand]: { value: true },
});
// A program may load both the ESM and the CommonJS copy.
Object.defineProperty(LeaseError, Symbol.hasInstance, {
  value(this: object, candidate: unknown) {
    if (this !== LeaseError) return Function.prototype[Symbol.hasInstance].call(this, candidate);
    return typeof candidate === "object" && candidate !== null && brand in candidate;
  },
});
