// How an operation hears that another has woken it, in its own request and async context.
import { runtime } from "./instance.js";
import { endRound, live, type Presence, round } from "./presence.js";

/** In Workers: how often an operation shows that its request is still there, */
const PULSE_MS = 100;
/** and how often a queued one looks whether it has been woken. */
const LOOK_MS = { soonest: 2, latest: 25 };
/** While none is queued, a round is this long, and a crowd of this many is worth an early pulse to end it. */
const IDLE_ROUND = { ms: 1_000, crowd: 16 };

export class Pulse {
  readonly #presence: Presence;
  readonly #onWake: () => void;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #lookMs: number | undefined;
  /** When it first saw this round, by its own request's clock: each request has one, and they differ under load. */
  #seen = { round: -1, at: 0 };

  constructor(presence: Presence, onWake: () => void) {
    this.#presence = presence;
    this.#onWake = onWake;
  }

  /** After each step. */
  listen(queued: boolean): void {
    const presence = this.#presence;
    if (runtime.separateRequests) {
      this.#lookMs = queued ? LOOK_MS.soonest : undefined;
      if (queued || this.#timer === undefined) this.#schedule();
      return;
    }
    if (!queued || presence.onWake) return;
    new Promise<void>((resolve) => {
      presence.onWake = resolve;
      if (presence.woken) resolve();
    }).then(() => {
      presence.onWake = undefined;
      this.#woken();
    });
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    const isEarly = this.#timer === undefined && live.size >= IDLE_ROUND.crowd;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#tick(), this.#lookMs ?? (isEarly ? LOOK_MS.soonest : PULSE_MS));
    this.#presence.round = round.number;
    if (this.#seen.round !== round.number) this.#seen = { round: round.number, at: performance.now() };
  }

  #tick(): void {
    const now = performance.now();
    // Whoever it is waiting for may have vanished.
    const isOver = this.#lookMs ? now - this.#seen.at >= PULSE_MS : now - round.began >= IDLE_ROUND.ms;
    this.#presence.round = round.number;
    if (isOver && this.#seen.round === round.number) endRound(now);
    this.#lookMs &&= Math.min(this.#lookMs + 1, LOOK_MS.latest);
    this.#schedule();
    if (this.#presence.woken || !this.#presence.isLive) this.#woken();
  }

  #woken(): void {
    this.#presence.woken = false;
    this.#onWake();
  }
}
