// How an operation hears that another has woken it, in its own request and async context.
import { runtime } from "./instance.js";
import { endRound, type Presence, round } from "./presence.js";

/** In Workers: how often an operation shows that its request is still there, */
const PULSE_MS = 100;
/** and how often a queued one looks whether it has been woken. */
const LOOK_MS = { soonest: 2, latest: 25 };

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

  /** After each step. `due` is when the operation's own effects should have ended. */
  listen(queued: boolean, due: number): void {
    const presence = this.#presence;
    if (runtime.separateRequests) {
      this.#lookMs = queued ? LOOK_MS.soonest : undefined;
      if (queued || this.#timer === undefined) this.#schedule();
      return;
    }
    presence.expectBy(queued ? Number.POSITIVE_INFINITY : due);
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
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#tick(), this.#lookMs ?? PULSE_MS);
    this.#presence.expectBy(performance.now() + 2 * PULSE_MS);
  }

  #tick(): void {
    this.#lookMs &&= Math.min(this.#lookMs + 1, LOOK_MS.latest);
    this.#schedule();
    // Whoever it is waiting for may have vanished.
    const now = performance.now();
    if (this.#seen.round === round && this.#lookMs && now - this.#seen.at >= PULSE_MS) endRound();
    if (this.#seen.round !== round) this.#seen = { round, at: now };
    if (this.#presence.woken || !this.#presence.isLive) this.#woken();
  }

  #woken(): void {
    this.#presence.woken = false;
    this.#onWake();
  }
}
