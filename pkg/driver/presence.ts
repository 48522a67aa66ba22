// The operations that are alive, as other operations see them: waking one, and noticing that one has vanished.
import { abandon as abandonInCore, type Output } from "#core";
import type { Reply } from "./backend.js";
import { inInstance } from "./instance.js";

/** Fewer operations than this are not worth the risk of sweeping one that is merely late. */
const SWEEP_FROM = 16;
const SWEEP_EVERY_MS = 100;
/** After a freeze every operation looks overdue until its timer gets its turn. So it must stay so for this long, */
const GRACE_MS = 5_000;
/** or through this many rounds, in each of which another operation's timer was set and then fired. */
const GRACE_ROUNDS = 6;

const live = new Map<number, Presence>();
let lastId = 0;
let sweptAt = 0;
/** The last sweep left some that are overdue. */
let unfinished = false;
export let round = 0;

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
  #due = Number.POSITIVE_INFINITY;
  #overdue: { since: number; round: number } | undefined;

  constructor() {
    if ((live.size >= SWEEP_FROM || unfinished) && Math.abs(performance.now() - sweptAt) >= SWEEP_EVERY_MS) sweep();
    live.set(this.id, this);
  }

  get isLive(): boolean {
    return live.has(this.id);
  }

  get isOverdue(): boolean {
    return this.#overdue !== undefined;
  }

  /** `due` is by `performance.now()`. */
  expectBy(due: number): void {
    this.#due = due;
    this.#overdue = undefined;
  }

  hasVanished(now: number): boolean {
    if (now <= this.#due) return false;
    this.#overdue ??= { since: now, round };
    return now - this.#overdue.since >= GRACE_MS || round - this.#overdue.round >= GRACE_ROUNDS;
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

export const presenceOf = (id: number): Presence | undefined => live.get(id);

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
function sweep(): void {
  sweptAt = performance.now();
  for (const presence of live.values()) if (presence.hasVanished(sweptAt)) presence.abandon();
  unfinished = [...live.values()].some((presence) => presence.isOverdue);
}

export function endRound(): void {
  round++;
  sweep();
}
