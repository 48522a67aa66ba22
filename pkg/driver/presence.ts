// The operations that are alive, as other operations see them: waking one, and dropping one.
import { abandon as abandonInCore, type Output } from "#core";
import type { Reply } from "./backend.js";
import { inInstance, runtime } from "./instance.js";
import type { Turn } from "./turn.js";

export const live = new Map<number, Presence>();
let lastId = 0;

export class Presence {
  readonly id = ++lastId;
  /** Only in Workers. */
  turn: Turn | undefined;
  onLeave: (() => void) | undefined;
  /** An update's `change`, which whichever caller leads will run. */
  change: ((value: string | null) => Reply) | undefined;
  #hasNews = false;
  #resolve: (() => void) | undefined;

  constructor() {
    live.set(this.id, this);
  }

  get isLive(): boolean {
    return live.has(this.id);
  }

  /** Calls `onNews` once, through a promise, so that it runs in the listener's request and async context. */
  listen(onNews: () => void): void {
    if (this.#resolve) return;
    new Promise<void>((resolve) => (this.#resolve = resolve)).then(() => {
      [this.#resolve, this.#hasNews] = [undefined, false];
      onNews();
    });
    this.hear();
  }

  hear(): void {
    if (this.#hasNews) this.#resolve?.();
  }

  wake(): void {
    this.#hasNews = true;
    if (runtime.canWake && !this.turn?.hasVanished) this.hear();
  }

  leave(): void {
    if (live.delete(this.id)) this.onLeave?.();
  }

  /** Drops its future in the core, which passes on whatever it had under way. */
  abandon(): void {
    if (!this.isLive) return;
    this.leave();
    this.wake();
    try {
      wakeOthers(inCore(() => abandonInCore(this.id)));
    } catch {
      // A trap frees it too.
    }
  }
}

export function wakeOthers(outputs: Output[]): void {
  for (const output of outputs) if (output.kind === "wake") live.get(output.operation)?.wake();
}

/** A trap ends every operation. Each finds that out at its next step. */
export function inCore<T>(call: () => T): T {
  try {
    return inInstance(call);
  } catch (error) {
    for (const presence of [...live.values()]) {
      presence.leave();
      presence.wake();
    }
    throw error;
  }
}
