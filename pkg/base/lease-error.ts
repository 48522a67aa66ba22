import type { LeaseStatus } from "./types.js";

const brand = Symbol.for("bucket-lease.error");

/** Every failure of this package: a `code` to act on, and a message that names the cause and the fix. */
export class LeaseError extends Error {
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
