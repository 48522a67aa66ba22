// Timers that report the host's exceptions, where the host's own would leave a call waiting for ever.
import { quietly } from "../base/errors.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Cancel = () => void;
export type Fail = (cause: unknown) => void;

export interface Timers {
  /** Throws if the timer cannot be set. `fail` gets any later exception, that of `ring` too. */
  after(ms: number, ring: () => void, fail: Fail, keepsAlive?: boolean): Cancel;
}

export const hostTimers: Timers = {
  after(ms, ring, fail, keepsAlive = true) {
    let isSet = true;
    function onTime() {
      try {
        if (isSet) ring();
      } catch (cause) {
        fail(cause);
      }
    }
    const timer = setTimeout(onTime, Math.min(ms, LONGEST_TIMER_MS));
    if (!keepsAlive) timer.unref?.();
    return () => {
      isSet = false;
      quietly(() => clearTimeout(timer));
    };
  },
};

/** Any number of timers on one of the host's, since a Worker's request may have only 10,000. */
export class SharedTimer implements Timers {
  readonly #alarms = new Set<{ due: number; resolve(): void; reject: Fail }>();
  #next: { due: number; cancel: Cancel } | undefined;

  after(ms: number, ring: () => void, fail: Fail): Cancel {
    const alarm = { due: performance.now() + ms, resolve() {}, reject(_: unknown) {} };
    this.#ringBy(alarm.due);
    this.#alarms.add(alarm);
    let isSet = true;
    // A promise of its own takes it back to its caller's async context.
    new Promise<void>((resolve, reject) => Object.assign(alarm, { resolve, reject }))
      .then(() => isSet && ring())
      .catch((cause) => isSet && fail(cause));
    return () => {
      isSet = false;
      if (this.#alarms.delete(alarm) && this.#alarms.size === 0) this.#unset();
    };
  }

  #ringBy(due: number): void {
    if (due >= (this.#next?.due ?? Number.POSITIVE_INFINITY)) return;
    const cancel = hostTimers.after(Math.ceil(due - performance.now()), () => this.#ring(due), this.#fail);
    this.#unset();
    this.#next = { due, cancel };
  }

  #unset(): void {
    this.#next?.cancel();
    this.#next = undefined;
  }

  #ring(due: number): void {
    this.#unset();
    const now = Math.max(due, performance.now());
    let next = Number.POSITIVE_INFINITY;
    for (const alarm of this.#alarms) {
      if (alarm.due > now) next = Math.min(next, alarm.due);
      else if (this.#alarms.delete(alarm)) alarm.resolve();
    }
    this.#ringBy(next);
  }

  readonly #fail: Fail = (cause) => {
    for (const alarm of this.#alarms) alarm.reject(cause);
    this.#alarms.clear();
  };
}
