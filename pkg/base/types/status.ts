// What a client reports: the status of a record, and events.
import type { TermEnd } from "./lease.js";

/** What the record of a lease or job says. */
export interface LeaseStatus<V = unknown> {
  name: string;
  /**
   * The record does not name readers. So it is "free" while they share the lock, and "held" by a writer that is still
   * waiting for them. The `query` of a lock manager shows both.
   */
  state: "held" | "expired" | "free";
  token: number;
  /** `remainingMs` is good to about a second, and null if the store reports no time. */
  holder: { label: string; info?: unknown; acquiredAt: Date; remainingMs: number | null } | null;
  value: V | undefined;
  /** By the store's clock, if the value has an end. */
  valueExpiresAt?: Date;
  /** Some of a commit may still be unpublished. */
  publishing: boolean;
  /** Recent terms, oldest first. */
  history: { token: number; label: string; end: TermEnd }[];
  /** A job's latest 11 attempts, oldest first, always with the last that finished. Empty for a plain lease. */
  runs: {
    outcome: "running" | "finished" | "failed" | "crashed";
    attempt: number;
    /** These two are by the runner's clock. A crash has no end. */
    startedAt?: Date;
    endedAt?: Date;
    periodStart?: Date;
    /** If the command line ran it. */
    exitCode?: number;
    /** The label of the client that ran it. */
    label: string;
    error?: JobError;
  }[];
  /** What an unfinished `once` job was given. */
  input?: unknown;
  /** The names of an unfinished job's stored steps. */
  steps?: string[];
  /** For a job: nobody may run it until `forget`. */
  abandoned?: boolean;
  /** When its cooldown ends. */
  retryAt?: Date;
  /**
   * For `every`: the schedule that the last tick gave, and its next time. It is `overdue` until the latest time that is
   * due has finished, even while that runs.
   */
  schedule?: { text: string; timeZone?: string; next: Date; overdue: boolean };
}

/** What a job threw. Each part is cut to 200 characters. */
export type JobError = { name: string; code?: string; message: string };

/** A caller with a place in a queue. */
export interface Waiter {
  label: string;
  info?: unknown;
  /** When it took its place, by its own clock. */
  since: Date;
}

/** What a client's `onEvent` listener is given. It never holds a value or a credential. */
export interface LeaseEvent {
  /**
   * What happened. Ignore a type that you do not know.
   *
   * - "acquired", "renewed", "released" and "lost" follow a lease that this client holds.
   * - "busy" means that someone else has the lease.
   * - "queued" means that a waiter has its place. The first of a client's waiters gets it again when `ahead` changes.
   * - "retry" means that a request is being tried again.
   * - "warning" tells of a problem that did not fail the call.
   * - "call" ends every call, and has its `operation`, `outcome`, times and `requests`.
   */
  type: "acquired" | "busy" | "renewed" | "released" | "lost" | "retry" | "warning" | "queued" | "call";
  name: string;
  token?: number;
  /** The reason, with "busy", "lost", "retry" and "warning". */
  message?: string;
  /**
   * With "warning": what it is about. A call that waits, as `elect` does, reports "outage" while the store gives no
   * answer, and "unwritable" while it answers reads but refuses writes. Other topics may come and go.
   */
  topic?: string;
  /** With "queued": how many waiters go first. */
  ahead?: number;
  /** With "call": the method's name, such as "withLease", "setValue", "objects.read" or "locks.request". */
  operation?: string;
  /**
   * With "call": "ok", "done" if a job needed no run, "early", "overrun", "stale", "threw", "aborted", or an error's
   * code.
   */
  outcome?: string;
  /** With "call": how long it took, your code included. */
  durationMs?: number;
  /** With "call": the part that was spent waiting for another holder, or for a period to begin. */
  waitedMs?: number;
  /** With "call": its requests to the store. One that several calls share counts for its sender. */
  requests?: number;
  [detail: string]: unknown;
}
