/**
 * A number of milliseconds, or text with a unit, such as "500ms", "30s", "1.5 min", "1h 30m" or "7 days". The units are
 * ms, s, m, h, d and w, or words such as sec, minutes and hours, in lower case.
 */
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

/**
 * `T`, provided that it is JSON or undefined. A value or result may have 256 KiB, and be 100 levels deep.
 *
 * Whatever JSON would change, such as a Date, Map, class instance, bigint or NaN, does not compile or is INVALID. A
 * property that is undefined is left out. In a generic wrapper, type the result as `Storable<T>`, or constrain `T` to
 * JSON, which `update` requires.
 *
 * A stored number that JavaScript cannot hold, such as a 64-bit id from Rust, reads rounded. Writing the rounded number
 * back through that lease or `refresh` is INVALID, so store such ids as strings.
 */
export type Storable<T> = T & NoInfer<AsJson<T> | Json>;

/** The same, without undefined. */
export type Defined<T> = T & NoInfer<(AsJson<T> & (NonNullable<unknown> | null)) | Exclude<Json, undefined>>;

declare const store: unique symbol;

/** A bucket, from `s3`, `r2`, `azure`, `gcs`, `dynamodb` or `memory`. */
export interface Store {
  readonly [store]: true;
}

/**
 * How much may be in flight to one store object at a time, from all of its clients. Each limit is 1 or more. Further
 * requests queue, with renewals first and holders' other writes next. Time in the queue counts against `timeout` only
 * while the requests in front go unanswered.
 */
export interface Limits {
  /** Requests of any kind. Default 64. An eighth of them is kept for holders' writes, and for settling writes. */
  requests?: number | undefined;
  /** The bytes of uploads and of a commit's transfers. Default 64 MiB. A larger body is sent alone. */
  bytes?: number | undefined;
  /**
   * A commit's transfers, and other uploads from 128 KiB. Default 64. In Workers it is 4, which leaves room for a
   * renewal among an invocation's six connections.
   */
  uploads?: number | undefined;
}

declare const transport: unique symbol;

/** A way to send requests other than `fetch`, from `nodeHttp` in "bucket-lease/node". */
export interface Transport {
  readonly [transport]: true;
}

/** The keys that sign requests. White space around each is dropped. */
export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  /** With this, a provider is not asked again until five minutes before. */
  expiration?: Date | undefined;
}

/** The settings that every store over HTTP takes. */
export interface Sending {
  /** Caps on what is in flight through this store. */
  limits?: Limits | undefined;
  /** What sends the requests. Default: the global `fetch`. */
  fetch?: typeof fetch | undefined;
  /** Sends the requests instead of `fetch`: pass `nodeHttp()`, from "bucket-lease/node". Giving both is INVALID. */
  transport?: Transport | undefined;
}

/**
 * An OAuth access token of up to 16 KiB, or a function that gives one. The function is called before each request, so
 * it should cache, as the result of `getBearerTokenProvider` in `@azure/identity` does.
 */
export type Token = string | (() => string | Promise<string>);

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

/** The headers of an object. Each value is up to 1,024 printable ASCII characters. */
export interface ObjectHeaders {
  contentType?: string | undefined;
  cacheControl?: string | undefined;
  /** The body must be encoded already, and is stored byte for byte. */
  contentEncoding?: string | undefined;
  contentDisposition?: string | undefined;
  /**
   * Up to 1 KiB in all, with lower-case names. A name with `_` is INVALID on a store that would alter it, as Ceph 16
   * does. The library adds entries whose names start with `bucket-lease-`.
   */
  metadata?: Record<string, string> | undefined;
}

/**
 * One change in a commit. Plain objects are published first, then those marked `last`, then deletions. A write makes a
 * whole new object, and keeps none of the old one's headers.
 *
 * A key may have 1,024 bytes less its staging path, which is about 80 bytes and the lease's name. It must have no
 * control character and no empty, `.` or `..` segment, and must not be under the library's prefix. Each key appears
 * once in a commit, and none may be a folder of another, as `a` is of `a/b`. A key that the store leaves out of
 * listings is INVALID, as on SeaweedFS under a folder named `*.versions`.
 */
export type Change =
  | (ObjectHeaders & { key: string; body: Body; last?: boolean | undefined })
  | {
      key: string;
      /**
       * Works on AWS S3, Azure, Google and `memory()`. Another S3 endpoint is tested first, which SeaweedFS passes. It
       * is UNSAFE_STORE, with nothing changed, on a store that ignores conditions on deletes, such as R2 or MinIO.
       */
      delete: true;
    }
  | Retirement;

/** Deletes a key that you will never write again, so that a late deletion does no harm. It works on every store. */
export type Retirement = { key: string; retire: true };

/**
 * Writes to ordinary objects that need no lease and never overwrite another writer's change unseen. Keys and sizes are
 * as for a `Change`, except that a key may have all 1,024 bytes. There is no delete, because many stores ignore
 * conditions on one: use a commit.
 *
 * `replace` and `update` change only the headers and `metadata` entries that you give, and "" removes one. They also
 * keep what other programs set, where the store has it: tags, the storage class or access tier, Content-Language, an
 * expiry or custom time, a website redirect, and the encryption key or scope. `writeHeaders` override those. An object
 * with tags costs one more request, and the right to read and write them. An object with something that cannot be
 * written back, such as a customer-provided key or metadata that is not ASCII, is refused.
 *
 * A write cannot keep what a read does not show: an object's own ACL, tags on AWS without `s3:GetObjectTagging`, and in
 * a browser the headers that the CORS rule does not expose.
 *
 * A lost reply is settled from ids in the object's metadata. If another program, a commit or 48 further writes change
 * the object first, the call throws OUTCOME_UNKNOWN. A version follows the content, so if an object returns to earlier
 * bytes, a delayed write can land and an `update` can apply twice. A delayed write can also bring back a deleted
 * object.
 */
export interface Objects {
  /**
   * Resolves to null if there is no such object. Through `fetch`, which would decode it, an object with a
   * Content-Encoding is INVALID. It costs one request.
   */
  read(key: string): Promise<{ body: Uint8Array<ArrayBuffer>; version: string; headers: ObjectHeaders } | null>;
  /**
   * Writes a new object in one request, or throws EXISTS if the key is taken. It can also throw EXISTS after it landed,
   * if its reply was lost and another program then deleted or overwrote the object.
   */
  create(key: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /**
   * Writes in two requests, or throws CONFLICT if the object has left `version`. If the object has a Content-Encoding,
   * you must give `contentEncoding`.
   */
  replace(key: string, version: string, body: Body, headers?: ObjectHeaders): Promise<{ version: string }>;
  /**
   * Reads the object, calls `change`, and writes the result, or nothing if that is undefined. After a conflict it
   * starts again, and it throws CONFLICT once its pauses add up to `timeout`. An object with a Content-Encoding is
   * INVALID. It costs two requests, or three if `change` takes over 100 ms.
   */
  update(
    key: string,
    change: (body: Uint8Array<ArrayBuffer> | null) => Body | undefined | Promise<Body | undefined>,
    headers?: ObjectHeaders,
  ): Promise<{ version: string | null }>;
}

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

/**
 * The options of every job: `once`, `every`, `refresh` and `coalesce`. What a runner's rules make of its attempt is
 * stored, and binds every later caller. The next attempt goes by its own caller's rules, so give all callers the same.
 */
export interface RunOptions extends Pick<AcquireOptions, "ttl" | "maxHold" | "signal"> {
  /**
   * What follows a run that never ended, as when its process died. With "rerun", the job runs again once the ttl is
   * over. With "fail", callers get ABANDONED until `forget`. The default is the value of `afterError`.
   *
   * "fail" is stored with this call's run, and binds every caller. It also keeps this call from following a crashed run
   * that had no rule. An outage that begins during an acquisition can look like a crash, though the job never started.
   */
  afterCrash?: "rerun" | "fail" | undefined;
  /**
   * What follows if this call's job throws. With "rerun", the default, the next caller runs it again. With "fail",
   * later callers get ABANDONED until `forget`. A throw that could not be recorded looks like a crash, so "fail" is
   * then the default for `afterCrash` too.
   */
  afterError?: "rerun" | "fail" | undefined;
  /**
   * After this many attempts have thrown or crashed, callers get ABANDONED until `forget`, which restarts the count.
   * `every` counts for each period. By default there is no limit.
   */
  maxAttempts?: number | undefined;
  /**
   * After this call's job throws, nobody runs it for this long, up to 30 days. They get FAILED, with `retryAt`. With `{
   * first, max }` it doubles with each failure. A crash starts no cooldown. Default 0.
   */
  cooldown?: Duration | { first: Duration; max: Duration } | undefined;
}

/** Another name for `RunOptions`. */
export type TaskOptions = RunOptions;

/** The options of `once`. */
export interface OnceOptions extends RunOptions {
  /** How long to wait for someone else's run before BUSY. Default 0. */
  wait?: Duration | undefined;
  /**
   * What the key stands for, such as the request's body. If the key was used with another fingerprint, the call is
   * MISMATCH. They are compared only when both calls have one, so leave it out if a sender changes the body between
   * deliveries. It is text or bytes of any size, or JSON up to 100 levels deep, in which the order of keys does not
   * matter. Only its hash is stored.
   */
  fingerprint?: unknown;
  /**
   * This caller ignores a result that is older than this, and runs the job again. It is at least 1 s, and by default a
   * result lasts for ever. Age is by the store's clock, or the callers' if it reports none, with up to 2.5 s of grace.
   * `sweep` deletes the record by the `keep` of the caller that ran the job.
   */
  keep?: Duration | undefined;
  /**
   * Up to 16 KiB of JSON that is stored until the job finishes, and makes `unfinished` find it. A retry keeps it, or
   * replaces it with its own, and `forget` keeps it. It costs two more requests.
   */
  input?: unknown;
}

/**
 * The times at which `every` runs its job.
 *
 * When the clocks change, a schedule whose hour field is `*` keeps its pace, so `0 * * * *` runs 23 or 25 times that
 * day. Any other runs each local time once: the first time if it comes twice, and when the gap ends if it is skipped.
 *
 * A new or changed schedule skips a time that is over an hour past. For a day after a change, a tick with the replaced
 * schedule is MISMATCH. After that day such a tick changes the schedule back, and skips a time within half a period of
 * the last run.
 */
export interface Schedule {
  /**
   * Minute, hour, day of the month, month and day of the week, such as "30 6 * * MON-FRI", in up to 1,024 bytes.
   * Seconds may go in front. `@hourly`, `@daily`, `@weekly`, `@monthly` and `@yearly` work too.
   *
   * - 0 and 7 are Sunday. Quartz and Cloudflare count from 1 for Sunday, so prefer names. Beside `?`, `L` or `#`, a
   *   numbered weekday is refused.
   * - As in a crontab, a day runs if it matches either day field. If one of them begins with `*`, it must match both.
   * - `L` is the last day of the month, `L-3` is three days before that, and `15W` is the weekday nearest the 15th.
   *   `L-3` and `L-3W` stand alone in their field. `FRI#2` is the second Friday, and `FRIL` the last.
   * - A range may wrap, as in `22-2` or `FRI-MON`.
   * - A step starts again with each turn of its field, so `0-59/45` is minutes 0 and 45. A step that is longer than its
   *   range is refused, and so is `MON/2`. Give `every` a duration for those.
   */
  cron: string;
  /**
   * "UTC", the default, or a region and city such as "America/New_York". Abbreviations such as BST are ambiguous, and
   * refused. The zone may instead go in front of the text, after `CRON_TZ=` or `TZ=`.
   */
  timeZone?: string | undefined;
}

/**
 * Why `every` did not run. "done": the period has finished. "busy": someone else is running it. "early": a new or changed
 * schedule waits for its next time. "overrun": the run under way is still that of an earlier period.
 */
export type SkipReason = "done" | "busy" | "early" | "overrun";

/** After catching up, `result` is that of the last period that this call ran. */
export type Tick<R> = { ran: true; result: R } | { ran: false; reason: SkipReason };

/** The options of `every`. */
export type EveryOptions = RunOptions & {
  /**
   * The time that this tick stands for, such as a cron event's `scheduledTime`. The default is the store's time. It is
   * INVALID if its period has not begun by the store's clock. But a tick up to 2 s early counts for the coming period,
   * if that start is the nearer, and its job waits for it.
   */
  at?: number | Date | undefined;
  /**
   * First run the latest missed or failed periods, up to this many, oldest first. Default 0, and at most 1,000. It goes
   * back no further than the job's first attempt. A throw ends the call, and the next tick starts from that period if
   * it is still among the latest.
   */
  catchUp?: number | undefined;
  /**
   * Run the period of `at` even if it is done or early. Later periods stay as they are. It lifts neither ABANDONED nor
   * a cooldown. It is INVALID with `catchUp`, and BUSY if a later period has stored steps.
   */
  force?: boolean | undefined;
};

/** The options of `refresh`. */
export type RefreshOptions<V> = RunOptions & {
  /**
   * Whether a stored value will still do. The value of a run that began after this call is returned without asking. If
   * a run was under way already and this rejects its value, one more run follows, which all such waiters share.
   */
  fresh: (value: V) => boolean;
  /** How long to wait for someone else's run before BUSY. Default 10 s. */
  wait?: Duration | undefined;
  /**
   * While someone else runs the job, return the old value, if there is one, instead of waiting. The caller that runs
   * the job still waits for it. Default false.
   */
  stale?: boolean | undefined;
  /**
   * Return the old value, if there is one, when the job throws or is cooling down, and raise a "warning" event. If the
   * store is unavailable, return what this client last saw in a call with this option or `cache`. Default false.
   */
  staleIfError?: boolean | undefined;
  /**
   * For this long after the client last saw the value, return it with no request if `fresh` accepts it. Other clients'
   * changes go unseen meanwhile. A value that has an end is never cached. Default 0.
   */
  cache?: Duration | undefined;
};

export type ElectOptions = Pick<AcquireOptions, "ttl" | "info"> & { signal: AbortSignal };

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

/** What the job of `once`, `every`, `refresh` or `coalesce` is given. That of `every` also gets `periodStart`. */
export interface Run {
  /** The fencing token, as for a lease. */
  readonly token: number;
  /** 1, and one more for each earlier try that threw or crashed. */
  readonly attempt: number;
  /** Aborts when the job should stop, as for a lease. */
  readonly signal: AbortSignal;
  /**
   * Runs `work` and stores its result, in one fenced write. From then on this key or period gets that result instead.
   * If `work` throws, or the process dies before the result is stored, it runs again. A result that cannot be stored is
   * INVALID on every attempt, until `forget` with `steps`.
   *
   * A job may have 1,000 steps, with names of 1 to 512 bytes. A name that this attempt has used is INVALID, unless that
   * step threw. Steps may run side by side. If one throws, the job ends only when the others have settled or `signal`
   * has aborted.
   */
  step<T>(name: string, work: () => Storable<T> | Promise<Storable<T>>): Promise<T>;
  /** What this or an earlier attempt at the key or period last saved. */
  readonly progress: unknown;
  /**
   * Stores how far the job has come, in one fenced write. Steps and progress share 256 KiB of JSON, and are dropped
   * when the job finishes.
   */
  saveProgress(progress: unknown): Promise<void>;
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
