// How the command reaches decisions of the core that the library does not offer. Registered, since it is bundled apart.

export const PARSE_DURATION = Symbol.for("bucket-lease.parseDuration");
export const RELEASE_UNUSED = Symbol.for("bucket-lease.releaseUnused");
export const HOW_LOST = Symbol.for("bucket-lease.howLost");

/** What `memory()` has beyond its type. */
export interface DurationParser {
  /** In milliseconds. Throws INVALID if `text` is not a duration. */
  [PARSE_DURATION](text: string): number;
}

/** What every lease has beyond its type. */
export interface LeaseInternals {
  /** Ends a term in which nothing ran, without hiding that the one before left work half done. */
  [RELEASE_UNUSED](): Promise<void>;
  /** A sentence with no advice in it. */
  [HOW_LOST](): string;
}
