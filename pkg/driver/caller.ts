// One call of the public API, which may take several operations, and the event that it ends with.
import { notify, quietly } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { Client } from "./client.js";
import { runtime } from "./instance.js";
import { hostTimers, type Timers } from "./timers.js";
import { Turn } from "./turn.js";

const MAX_NAME_LENGTH = 1024;
const NO_TIMERS: Timers = { after: () => () => {} };

const now = () => quietly(() => performance.now()) ?? Number.NaN;

export class Caller {
  readonly client: Client;
  name: string;
  requests = 0;
  waitedMs = 0;
  outcome = "ok";
  /** Whose reason, if thrown, means that the call was aborted. */
  signal: AbortSignal | undefined;
  readonly #began = now();
  #timers: Timers | undefined;

  constructor(client: Client, name?: unknown) {
    this.client = client;
    // A name that is about to be refused may be anything.
    this.name = typeof name === "string" ? name.slice(0, MAX_NAME_LENGTH) : "";
  }

  get timers(): Timers {
    if (this.client.backend.rehearsal) return NO_TIMERS;
    this.#timers ??= runtime.separateRequests ? Turn.current() : hostTimers;
    return this.#timers;
  }

  fail(error: unknown): never {
    if (this.signal?.aborted && error === this.signal.reason) this.outcome = "aborted";
    else this.outcome = error instanceof LeaseError ? error.code : "threw";
    throw error;
  }

  report(operation: string): void {
    const { name, outcome, requests } = this;
    const times = { durationMs: Math.round(now() - this.#began) || 0, waitedMs: Math.round(this.waitedMs) };
    notify(this.client.onEvent, { type: "call", name, operation, outcome, ...times, requests });
  }
}

export async function reported<T>(
  client: Client,
  operation: string,
  name: unknown,
  call: (caller: Caller) => Promise<T>,
) {
  const caller = new Caller(client, name);
  try {
    return await call(caller);
  } catch (error) {
    return caller.fail(error);
  } finally {
    caller.report(operation);
  }
}

/** The call is over when the iteration is. */
export async function* reportedEach<T>(
  client: Client,
  operation: string,
  name: unknown,
  call: (caller: Caller) => AsyncIterable<T>,
): AsyncGenerator<T> {
  const caller = new Caller(client, name);
  try {
    yield* call(caller);
  } catch (error) {
    caller.fail(error);
  } finally {
    caller.report(operation);
  }
}
