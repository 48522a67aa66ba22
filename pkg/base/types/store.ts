// Stores, and the settings that they share.

declare const store: unique symbol;

/** Where records are kept: the result of `s3`, `r2`, `sqlite`, `memory`, `customStore` or their like. */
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
