// The operations that are alive, as other operations see them: waking one, and noticing that one has vanished.
import { abandon as abandonInCore, type Output } from "#core";
import type { Reply } from "./backend.js";
import { inInstance } from "./instance.js";

/**
 * An operation has vanished when its timer has not fired through this many rounds, in each of which another's was set
 * and then fired. Time alone proves nothing, since the process may have been blocked.
 */
const GRACE_ROUNDS = 6;

export const live = new Map<number, Presence>();
let lastId = 0;
export const round = { number: 0, began: 0 };

/** Holds no promise or timer of a request that may vanish. */
export class Presence {
  readonly id = ++lastId;
  /** Another operation has something for this one. */
  woken = false;
  /** Set only where one call may wake another. */
  onWake: (() => void) | undefined;
  onLeave: (() => void) | undefined;
  /** An update's `change`, which whichever caller leads will run. */
  change: ((value: string | null) => Reply) | undefined;
  /** The last in which it showed that its request is still there. Only in Workers do rounds end. */
  round = round.number;

  constructor() {
    live.set(this.id, this);
  }

  get isLive(): boolean {
    return live.has(this.id);
  }

  wake(): void {
    this.woken = true;
    this.onWake?.();
  }

  leave(): void {
    if (live.delete(this.id)) this.onLeave?.();
  }

  /** Drops its future in the core, which passes on whatever turn it had. */
  abandon(): void {
    if (!this.isLive) return;
    this.leave();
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

/** Frees the operations of requests that ended mid-await, which nothing else tells us of. */
export function endRound(now: number): void {
  round.number++;
  round.began = now;
  for (const presence of live.values()) if (round.number - presence.round > GRACE_ROUNDS) presence.abandon();
}
