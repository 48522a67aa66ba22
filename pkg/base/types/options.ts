// The options of `update`, and of the calls that look after records.
import type { Kind } from "./lease.js";
import type { Duration } from "./values.js";

export interface TakeOptions {
  /** How long to wait while someone holds the lease. Default 10 s. */
  wait?: Duration | undefined;
  /** Cancels the call, unless its change is being written: then the call ends as that write does. */
  signal?: AbortSignal | undefined;
}

/** The options of `update`. */
export interface UpdateOptions extends TakeOptions {
  /**
   * The value is gone this long after this write, for every reader. That is by the store's clock: never early, and
   * about 3 s late at most. Its bytes stay until the next write, `erase` or `sweep`. It is from 1 s to 20 years, or
   * Infinity to drop the end.
   *
   * A write with no `keep`, `setValue` included, leaves the end as it is. But once a value has ended, a new one that is
   * written with no `keep` lasts for ever.
   */
  keep?: Duration | undefined;
  /** With false, a value that already has an end keeps it, as a fixed window needs. Default true. */
  extend?: boolean | undefined;
}

export interface SweepOptions {
  /** Sweep only the names that start with this. */
  startsWith?: string | undefined;
  /** Count, and delete nothing. */
  dryRun?: boolean | undefined;
  /** Stops the sweep, which is safe at any point. */
  signal?: AbortSignal | undefined;
}

/** How many records a sweep listed, and how many of them it deleted, or in a dry run would have. */
export type Swept = { seen: number; deleted: number };

export type KindOption = { kind?: Kind | undefined };
export type ForgetOptions = KindOption & {
  /** Also drop an unfinished job's steps and progress, so that it starts over. */
  steps?: boolean | undefined;
};
export type UnfinishedOptions = { startsWith?: string | undefined };
export type ListOptions = KindOption & UnfinishedOptions;
export type ObserveOptions = {
  /** The time between reads: from 10 ms to 1 day. Default 1 s. */
  interval?: Duration | undefined;
  /** Ends the iteration. */
  signal?: AbortSignal | undefined;
};
export type RevokeOptions = KindOption & {
  /** Revoke only the term with this token, and leave a newer holder alone. */
  token?: number | undefined;
  /** Also give up a commit that cannot be published. Its value stays, and so do the objects that were published. */
  abandonCommit?: boolean | undefined;
};
