// Once enough calls are queued in the core to keep the store busy, further calls wait here, in no wasm memory.
import type { Call, Queue } from "#core";
import type { Presence } from "./presence.js";
import type { Cancel, Fail, Timers } from "./timers.js";

const LIMIT = 16;

/** One of the core's queues for a store, and the calls that are waiting to enter it. */
export class Backlog {
  readonly #inside = new Set<Presence>();
  readonly #outside = new Set<Presence>();
  /** Woken to enter, and not yet started. */
  readonly #admitted = new Set<Presence>();

  get isFull(): boolean {
    return this.#inside.size >= LIMIT || this.#outside.size + this.#admitted.size > 0;
  }

  hasAdmitted(presence: Presence): boolean {
    return this.#admitted.has(presence);
  }

  add(presence: Presence, inCore: boolean): void {
    (inCore ? this.#inside : this.#outside).add(presence);
    if (inCore) for (const members of [this.#outside, this.#admitted]) members.delete(presence);
    this.#admit();
  }

  remove(presence: Presence): void {
    for (const members of [this.#inside, this.#outside, this.#admitted]) members.delete(presence);
    this.#admit();
  }

  #admit(): void {
    for (const next of this.#outside) {
      if (this.#inside.size + this.#admitted.size >= LIMIT) return;
      this.#outside.delete(next);
      this.#admitted.add(next);
      next.wake();
    }
  }
}

export class Backlogs {
  /** How many of the store's requests have been answered. */
  answers = 0;
  readonly #byQueue = { request: new Backlog(), holderRequest: new Backlog(), line: undefined };

  of(queue: Queue | undefined): Backlog | undefined {
    return queue && this.#byQueue[queue];
  }

  /** The one that this call has to pass. */
  before(call: Call): Backlog | undefined {
    if (typeof call !== "object" || !("lease" in call)) return this.of("request");
    // A renewal must not wait behind thousands of releases.
    return typeof call.lease === "string" || "renew" in call.lease ? undefined : this.of("holderRequest");
  }
}

/** Times one call's stay in a backlog. In slices, of which a frozen process loses only one. */
export class HeldBack {
  readonly #since = performance.now();
  readonly #count: (ms?: number) => void;
  #silentMs = 0;
  cancel: Cancel;

  constructor(backlogs: Backlogs, timeoutMs: number, timers: Timers, onTimeout: () => void, fail: Fail) {
    const sliceMs = Math.ceil(timeoutMs / 10);
    let [answers, at] = [backlogs.answers, this.#since];
    this.#count = (ms = Math.min(performance.now() - at, sliceMs)) => {
      this.#silentMs = answers === backlogs.answers ? this.#silentMs + ms : 0;
      [answers, at] = [backlogs.answers, performance.now()];
    };
    const endSlice = () => {
      this.#count(sliceMs);
      if (this.#silentMs >= timeoutMs) onTimeout();
      else this.cancel = timers.after(sliceMs, endSlice, fail);
    };
    this.cancel = timers.after(sliceMs, endSlice, fail);
  }

  /** How long it has been, and for how much of the end of that the store answered nothing. */
  end(): [number, number] {
    this.cancel();
    this.#count();
    return [performance.now() - this.#since, this.#silentMs];
  }
}
