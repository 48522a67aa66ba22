/** Milliseconds, or text such as "500ms", "30s", "1.5 min", "2h" or "7 days". */
export type Duration = number | string;

/** An object's bytes, up to 64 MiB. Text is stored as UTF-8. */
export type Body = string | Uint8Array | ArrayBuffer | Blob;

type Callable = (...parameters: never[]) => unknown;

// Dates, Maps, Responses and the like all have methods, so ruling out functions rules them out too.
type AsJson<T> = unknown extends T
  ? T
  : T extends Callable | bigint | symbol
    ? never
    : T extends readonly (infer Item)[]
      ? readonly AsJson<Item>[]
      : T extends string | number | boolean // A branded one also extends object.
        ? T
        : { [Key in keyof T]: AsJson<T[Key]> };

// For a type parameter, which `AsJson` cannot look into.
type Json = undefined | null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/** `T`, provided that it is JSON or undefined. Whatever JSON would change does not compile, or is INVALID. */
export type Storable<T> = T & NoInfer<AsJson<T> | Json>;

/** The same, without undefined. */
export type Defined<T> = T & NoInfer<(AsJson<T> & (NonNullable<unknown> | null)) | Exclude<Json, undefined>>;

declare const store: unique symbol;

/** A bucket, from `s3`, `r2`, `azure`, `gcs`, `dynamodb` or `memory`. */
export interface Store {
  readonly [store]: true;
}

/** How much may be in flight to one store at a time, from all of its clients. Further requests queue. */
export interface Limits {
  /** Default 64. An eighth of them is kept for renewals and releases. */
  requests?: number | undefined;
  /** Of objects' bodies. Default 64 MiB. A larger body is sent alone. */
  bytes?: number | undefined;
  /** A commit's transfers, and other uploads from 128 KiB. Default 64, and in Workers 4. */
  uploads?: number | undefined;
}

declare const transport: unique symbol;

/** A way to send requests other than `fetch`, from `nodeHttp` in "bucket-lease/node". */
export interface Transport {
  readonly [transport]: true;
}

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  /** With this, a provider is not asked again until five minutes before. */
  expiration?: Date | undefined;
}

/** The settings that every store over HTTP takes. */
export interface Sending {
  limits?: Limits | undefined;
  fetch?: typeof fetch | undefined;
  /** Instead of `fetch`: `nodeHttp()`, from "bucket-lease/node". */
  transport?: Transport | undefined;
}

/** An OAuth access token, or a function that gives one. That is called before each request, so it should cache. */
export type Token = string | (() => string | Promise<string>);

/** Which family of records a name is in. Locks, `refresh` and `elect` use leases, and "lock" means "lease". */
export type Kind = "lease" | "once" | "every" | "lock";

export type TermEnd = "released" | "failed" | "expired" | "revoked";

export interface AcquireOptions {
  /** How long the lease lasts unrenewed: from 1 s (3 s on R2) to 30 days. Default 30 s. */
  ttl?: Duration | undefined;
  /** How long to wait while someone else holds it. Default 0. */
  wait?: Duration | undefined;
  /** Whether to renew in the background, every third of `ttl`. Default true. */
  autoRenew?: boolean | undefined;
  /** Background renewal stops after this long, which frees the lease of a job that hangs. */
  maxHold?: Duration | undefined;
  /** Up to 16 KiB of JSON that others see while you hold the lease. */
  info?: unknown;
  /** Take a place in the name's queue, and never pass a waiter who has one. Callers without it are not held back. */
  fair?: boolean | undefined;
  /** Cancels the wait. Later it aborts `lease.signal`, and does not release. */
  signal?: AbortSignal | undefined;
}

/** One term of a lease. Its writes go one at a time, and each also renews. */
export interface Lease<V = unknown> extends AsyncDisposable {
  readonly name: string;
  /** The fencing token: a safe integer that rises with each acquisition. */
  readonly token: number;
  /** Up to 256 KiB of JSON, which each holder leaves to the next. */
  readonly value: V | undefined;
  /** How the last term ended. Unless it is "none" or "released", check for half-done work. */
  readonly previous: "none" | TermEnd;
  /** What the local clock says. Only a write is proof. */
  readonly held: boolean;
  readonly remainingMs: number;
  /** Aborts with EXPIRED when the ttl runs out, and with LOST when a write finds that the lease has passed on. */
  readonly signal: AbortSignal;

  /** Starts the ttl afresh. A new `ttl` holds for later renewals too. */
  renew(options?: { ttl?: Duration | undefined }): Promise<void>;
  /** Throws LOST, and writes nothing, once anyone else has acquired or revoked the lease. */
  setValue<T extends V>(value: Storable<T>): Promise<void>;
  /**
   * Writes and deletes objects under the same fence. Either none of the changes is published or all are, if need be by
   * the next holder.
   */
  commit<T extends V = V>(
    changes: Iterable<Change> | AsyncIterable<Change>,
    options?: { value?: Storable<T>; onProgress?: (progress: { phase: "stage" | "publish"; done: number }) => void },
  ): Promise<void>;
  /** Gives the lease back; a second call does no harm. If it was lost: false, or with a `value`, throws LOST. */
  release<T extends V = V>(options?: { value?: Storable<T>; failed?: boolean | undefined }): Promise<boolean>;
  /** Stops using the lease here, still held, and gives a ticket for `resume`. */
  handOff(): Promise<string>;
}

/** Values are printable ASCII. */
export interface ObjectHeaders {
  contentType?: string | undefined;
  cacheControl?: string | undefined;
  /** The body must be encoded already. */
  contentEncoding?: string | undefined;
  contentDisposition?: string | undefined;
  /** Up to 1 KiB in all, with lower-case names. */
  metadata?: Record<string, string> | undefined;
}

/** Plain objects are published first, then those marked `last`, then deletions. */
export type Change =
  | (ObjectHeaders & { key: string; body: Body; last?: boolean | undefined })
  | {
      key: string;
      /** UNSAFE_STORE, with nothing changed, on a store that ignores conditions on deletes, such as R2 or MinIO. */
      delete: true;
    }
  | Retirement;

/** Deletes a key that you will never write again, so that a late deletion does no harm. It works on every store. */
export type Retirement = { key: string; retire: true };

/** Writes to ordinary objects that need no lease and never overwrite another writer's change unseen. */
export interface Objects {
  /** null if there is no such object. */
  read(key: string): Promise<{ body: Uint8Array<ArrayBuffer>; version: string; headers: ObjectHeaders } | null>;
  /** Throws EXISTS if the key is taken. */
  create(key: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /** Throws CONFLICT if the object has left `version`. What `headers` does not set is kept, and "" removes one. */
  replace(key: string, version: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /**
   * Calls `change` again after each conflict, and applies one result. For undefined it writes nothing.
   * What `headers` does not set is kept, and "" removes one.
   */
  update(
    key: string,
    change: (body: Uint8Array<ArrayBuffer> | null) => Body | undefined | Promise<Body | undefined>,
    headers?: ObjectHeaders,
  ): Promise<{ version: string | null }>;
}

export interface LeaseStatus<V = unknown> {
  name: string;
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
  /** A task's latest attempts, oldest first, among them the last that finished. Empty for a plain lease. */
  runs: {
    outcome: "running" | "finished" | "failed" | "crashed";
    attempt: number;
    /** These two are by the runner's clock. A crash has no end. */
    startedAt?: Date;
    endedAt?: Date;
    periodStart?: Date;
    /** If the command line ran it. */
    exitCode?: number;
    /** Its runner's. */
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
  /** For `every`: what the last tick gave, the next time, and whether the latest time that is due has not finished. */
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

export interface RunOptions extends Pick<AcquireOptions, "ttl" | "maxHold" | "signal"> {
  /**
   * After a run that never finished: "rerun" (the default), or "fail" with ABANDONED until `forget`. "fail" is stored
   * with this call's run, and binds every caller.
   */
  afterCrash?: "rerun" | "fail" | undefined;
  /**
   * If this call's job throws: "rerun" (the default), or "fail" later callers with ABANDONED until `forget`. A throw that
   * could not be recorded looks like a crash, so "fail" is then the default for `afterCrash` too.
   */
  afterError?: "rerun" | "fail" | undefined;
  /** After this many attempts have failed or crashed, callers get ABANDONED until `forget`. */
  maxAttempts?: number | undefined;
  /**
   * After this call's job throws, nobody runs it for this long. They get FAILED, with `retryAt`. With `max`, it doubles
   * with each failure up to that. Default 0.
   */
  cooldown?: Duration | { first: Duration; max: Duration } | undefined;
}

export type TaskOptions = RunOptions;

export interface OnceOptions extends RunOptions {
  /** How long to wait for someone else's run before BUSY. Default 0. */
  wait?: Duration | undefined;
  /**
   * Text or bytes of any size, or JSON, whose keys' order does not matter. Reusing the key with a different one is
   * MISMATCH. Only its hash is stored.
   */
  fingerprint?: unknown;
  /** A result older than this is ignored, and the job runs again. `sweep` may then delete it. Default: never. */
  keep?: Duration | undefined;
  /** Up to 16 KiB of JSON that is stored with the run until it finishes, and makes `unfinished` find it. */
  input?: unknown;
}

export interface Schedule {
  /** Minute, hour, day of the month, month and day of the week, such as "30 6 * * MON-FRI". Seconds may go in front. */
  cron: string;
  /** Such as "America/New_York". Default UTC. */
  timeZone?: string | undefined;
}

/**
 * Why `every` did not run. "done": the period has finished. "busy": someone else is running it. "early": a new or changed
 * schedule waits for its next time. "overrun": the run under way is still that of an earlier period.
 */
export type SkipReason = "done" | "busy" | "early" | "overrun";

/** After catching up, `result` is that of the last period that this call ran. */
export type Tick<R> = { ran: true; result: R } | { ran: false; reason: SkipReason };

export type EveryOptions = RunOptions & {
  /**
   * The time that this tick stands for, such as a cron event's `scheduledTime`. Default: the store's time.
   * INVALID if its period has not begun.
   */
  at?: number | Date | undefined;
  /** First run the latest missed or failed periods, up to this many, oldest first. None before the job's first attempt. */
  catchUp?: number | undefined;
  /** Run the period of `at` even if it has finished. Later periods stay as they are. */
  force?: boolean | undefined;
};

export type RefreshOptions<V> = RunOptions & {
  /** Whether a stored value will still do. One that it rejects is returned only if its run began after this call. */
  fresh: (value: V) => boolean;
  /** How long to wait for someone else's run before BUSY. Default 10 s. */
  wait?: Duration | undefined;
  /** While someone else runs the job, return the old value instead of waiting. */
  stale?: boolean | undefined;
  /** Return the old value when the job throws or is cooling down, or the store is unavailable. */
  staleIfError?: boolean | undefined;
  /** For this long after the client last saw the value, return it with no request if `fresh` accepts it. Default 0. */
  cache?: Duration | undefined;
};

export type ElectOptions = Pick<AcquireOptions, "ttl" | "info"> & { signal: AbortSignal };

export interface TakeOptions {
  /** How long to wait while someone holds the lease. Default 10 s. */
  wait?: Duration | undefined;
  /** Cancels the call, unless its change is being written: then the call ends as that write does. */
  signal?: AbortSignal | undefined;
}

export interface UpdateOptions extends TakeOptions {
  /** The value is gone this long after this write, for every reader. A write with no `keep` leaves the end as it is, and Infinity drops it. */
  keep?: Duration | undefined;
  /** false: a value that already has an end keeps it, as a fixed window needs. Default true. */
  extend?: boolean | undefined;
}

export interface SweepOptions {
  startsWith?: string | undefined;
  /** Count, and delete nothing. */
  dryRun?: boolean | undefined;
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
export type ObserveOptions = { interval?: Duration | undefined; signal?: AbortSignal | undefined };
export type RevokeOptions = KindOption & { token?: number | undefined; abandonCommit?: boolean | undefined };

export interface Run {
  readonly token: number;
  /** 1, and one more for each earlier try that threw or crashed. */
  readonly attempt: number;
  readonly signal: AbortSignal;
  /**
   * Runs `work` and stores its result, fenced. From then on this key or period gets that result instead. If `work`
   * throws, or the process dies before the result is stored, it runs again. A name that this attempt has used is INVALID,
   * unless that step threw.
   */
  step<T>(name: string, work: () => Storable<T> | Promise<Storable<T>>): Promise<T>;
  /** What this or an earlier attempt at the key or period last saved. */
  readonly progress: unknown;
  /** Fenced. Steps and progress share 256 KiB of JSON, and are dropped when the job finishes. */
  saveProgress(progress: unknown): Promise<void>;
}

/** It never holds a value or a credential. */
export interface LeaseEvent {
  type: "acquired" | "busy" | "renewed" | "released" | "lost" | "retry" | "warning" | "queued" | "call";
  name: string;
  token?: number;
  /** The reason, with "busy", "lost", "retry" and "warning". */
  message?: string;
  /**
   * With "warning": what it is about. A call that waits, as `elect` does, reports "outage" while the store gives no answer,
   * and "unwritable" while it answers reads but refuses writes. Other topics may come and go.
   */
  topic?: string;
  /** With "queued": how many waiters go first. */
  ahead?: number;
  /** This and the rest come with "call", which each call ends with. The method's name, such as "withLease". */
  operation?: string;
  /** "ok", "done" if a task needed no run, "early", "overrun", "stale", "threw", "aborted", or an error's code. */
  outcome?: string;
  /** All of the call, your code included. */
  durationMs?: number;
  /** The part that was spent waiting for another holder, or for a period to begin. */
  waitedMs?: number;
  /** One that several calls share counts for its sender. */
  requests?: number;
  [detail: string]: unknown;
}
