// The options of jobs, and what a job is given.
import type { AcquireOptions } from "./lease.js";
import type { Duration, Storable } from "./values.js";

/**
 * The options of every job: `once`, `every`, `refresh` and `coalesce`. What a runner's rules make of its attempt is
 * stored, and binds every later caller. The next attempt goes by its own caller's rules, so give all callers the same.
 */
export interface RunOptions extends Pick<AcquireOptions, "ttl" | "maxHold" | "signal"> {
  /**
   * What follows a run that never ended, as when its process died. With "rerun", the job runs again once the ttl is
   * over. With "fail", callers get ABANDONED until `forget`. The default is "rerun", or "fail" if `afterError` is.
   *
   * "fail" is stored with this call's run, and binds every later caller. This call also gets ABANDONED if it finds an
   * earlier run crashed, whatever that run's setting was. An outage that begins during an acquisition can look like a
   * crash, though the job never started.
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
   * changes go unseen meanwhile. A value with a `keep` is never cached. Default 0.
   */
  cache?: Duration | undefined;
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
