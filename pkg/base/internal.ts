// How the other entries reach what the library does not offer. Registered, since they are bundled apart.
import type { AcquireOptions, Body, Lease, ObjectHeaders, Swept, Waiter } from "./types.js";

export const PARSE_DURATION = Symbol.for("bucket-lease.parseDuration");
export const SETTINGS = Symbol.for("bucket-lease.settings");
export const VARIABLES = Symbol.for("bucket-lease.variables");
export const RELEASE_UNUSED = Symbol.for("bucket-lease.releaseUnused");
export const HOW_LOST = Symbol.for("bucket-lease.howLost");
export const LEASE = Symbol.for("bucket-lease.lease");
export const EXIT_CODE = Symbol.for("bucket-lease.exitCode");
export const ATTACHMENTS = Symbol.for("bucket-lease.attachments");
export const LOCKS = Symbol.for("bucket-lease.locks");
export const ON_PROGRESS = Symbol.for("bucket-lease.onProgress");
export const AS_TEXT = Symbol.for("bucket-lease.asText");
export const DUE = Symbol.for("bucket-lease.due");
export const CONFORMANCE = Symbol.for("bucket-lease.conformance");
export const PROBE = Symbol.for("bucket-lease.probe");

/** One try of one action. */
export interface ProbeRequest {
  action: "get" | "put" | "copy" | "delete" | "list";
  key: string;
  /** A put's body, or a copy's source. */
  text?: string;
  headers?: ObjectHeaders;
  ifAbsent?: boolean;
  /** Empty for one that no object has. */
  ifVersion?: string;
  /** Sends the version in the store's second form. */
  alternate?: boolean;
  /** Replaces the URL's. */
  query?: string;
}

export interface ProbeResult {
  /** Empty if there is no object. */
  version: string;
  body: string | number;
  headers: ObjectHeaders;
  modified?: number | null;
  now?: number | null;
  /** When a lifecycle rule will delete it. */
  expires_at?: number | null;
  keys: string[];
}

/** What a store that speaks HTTP has beyond its type. */
export interface Prober {
  /** Rejects with CONFLICT if the condition was refused. */
  [PROBE](request: ProbeRequest, timeoutMs: number): Promise<ProbeResult>;
}

/** What `memory()` has beyond its type. */
export interface DurationParser {
  /** In milliseconds. Throws INVALID if `text` is not a duration. */
  [PARSE_DURATION](text: string): number;
}

/** Under `VARIABLES` in a store's settings, these stand in for the environment. */
export type Variables = Record<string, string>;

/** What `memory()` also has, so that the command line reads its variables by the core's rules. */
export interface SettingsReader {
  [SETTINGS]: {
    refuseLeftovers(name: string, value: string): void;
    awsEndpoint(service: string, variables: Variables): { url?: string | null | undefined; ignored: boolean };
  };
}

/** What the options of `sweep` take beyond their type. */
export interface SweepInternals {
  /** Called after each page of a listing. */
  [ON_PROGRESS]?: (swept: Swept) => void;
}

/** What the options of `take` take beyond their type. */
export interface TakeInternals {
  /** Gives the value's JSON text, whose numbers have all their digits. */
  [AS_TEXT]?: true;
}

/** What the `schedule` of a status has beyond its type. */
export interface ScheduleInternals {
  /** The latest time that is due. */
  [DUE]?: Date;
}

/** What every lease has beyond its type. */
export interface LeaseInternals {
  /** Ends a term in which nothing ran, without hiding that the one before left work half done. */
  [RELEASE_UNUSED](): Promise<void>;
  /** A sentence with no advice in it. */
  [HOW_LOST](): string;
}

/** What every run has beyond its type. */
export interface RunInternals {
  /** To watch. Only the library may write through it. */
  [LEASE](): Lease & LeaseInternals;
  /** If set when the job ends, it is recorded with the attempt. */
  [EXIT_CODE]?: number;
}

/** Results that are too big for a `once` record. Each run has a key of its own, so a stale one overwrites nothing. */
export interface Attachments {
  create(key: string, token: number, body: Body): Promise<unknown>;
  read(key: string, token: number): Promise<{ body: Uint8Array<ArrayBuffer> } | null>;
}

export type LockMode = "shared" | "exclusive";
export type LockRequest = Omit<AcquireOptions, "fair"> & { mode: LockMode; steal?: boolean | undefined };
export type Participant = Waiter & { name: string; mode: LockMode; waiting: boolean };

export type Attendance = { wake(): void; leave(): void };

/** Leases, served in order. An exclusive lock is the lease of its name, and readers exclude it. */
export interface Locks {
  /**
   * Only in Workers, where a request can vanish and may not run another's code. Calls `look` in the present request: when
   * it is woken, and at its pulse, which shows that it is still there. Calls `vanish` in another, once it has gone.
   */
  readonly attend: ((look: () => void, vanish: () => void) => Attendance) | undefined;
  /**
   * Like `withLease`. Only the library may write through the lease, and a reader's token means nothing.
   * An aborted wait rejects only once it has left the queue.
   */
  request<R>(name: string, options: LockRequest, work: (lease: Lease & LeaseInternals) => R | Promise<R>): Promise<R>;
  /** Like `acquire`. */
  acquire(name: string, options: LockRequest): Promise<Lease & LeaseInternals>;
  /** Holders first, and then waiters in their order. With `isStart`, of every name that starts so. */
  query(name: string, isStart: boolean): Promise<Participant[]>;
}

/** What every client has beyond its type. */
export interface LeasesInternals {
  readonly [ATTACHMENTS]: Attachments;
  readonly [LOCKS]: Locks;
  /** Runs the suite under the client's prefix, with its timeout. */
  [CONFORMANCE](
    listedKeys: number | null,
  ): Promise<{ check: string; status: "ok" | "fail" | "skipped"; message?: string }[]>;
}
