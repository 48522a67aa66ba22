// Workers tell us neither which request is running nor that one has ended. But calls that begin in one turn of the event
// loop belong to one request, so they can share a timer, and its pulse shows that the request is still there.
import { runtime } from "./instance.js";
import { type Cancel, SharedTimer } from "./timers.js";

const PULSE_MS = 200;
/** Where operations cannot be woken, the pulse is also how they hear news. */
const QUICK_PULSE_MS = 25;
/**
 * A request has vanished when its pulse has missed this many rounds, in each of which another's was set and then rang.
 * Time alone proves nothing, since the process may have been blocked.
 */
const GRACE_ROUNDS = 6;
/** With this many turns about, a new one's first pulse is early, or calls that are all short would end no round. */
const CROWD = 16;

interface Member {
  /** Lets it act on any news. Called in its own request. */
  hear(): void;
  abandon(): void;
}

const pulsing = new Set<Turn>();
const round = { number: 0, began: Number.NEGATIVE_INFINITY };
let current: { turn: Turn; began: number } | undefined;

export class Turn extends SharedTimer {
  readonly #members = new Set<Member>();
  #stopPulse: Cancel | undefined;
  /** The last in which it showed that its request is there. */
  #round = 0;

  static current(): Turn {
    const now = performance.now();
    // A request that is stopped for its CPU loses its microtasks, and must not pass its turn on for ever.
    if (!current || now - current.began > PULSE_MS) {
      queueMicrotask(() => (current = undefined));
      current = { turn: new Turn(), began: now };
    }
    return current.turn;
  }

  get hasVanished(): boolean {
    return round.number - this.#round > GRACE_ROUNDS;
  }

  join(member: Member): void {
    if (!this.#stopPulse) this.#pulseIn(pulsing.size >= CROWD ? 1 : undefined);
    this.#members.add(member);
  }

  leave(member: Member): void {
    if (this.#members.delete(member) && this.#members.size === 0) this.#rest();
  }

  #pulseIn(ms = runtime.canWake ? PULSE_MS : QUICK_PULSE_MS): void {
    this.#stopPulse = this.after(ms, this.#pulse, this.#fail);
    this.#round = round.number;
    pulsing.add(this);
  }

  #rest(): void {
    this.#stopPulse?.();
    this.#stopPulse = undefined;
    pulsing.delete(this);
  }

  readonly #pulse = (): void => {
    const now = performance.now();
    const endsRound = this.#round === round.number && now - round.began >= PULSE_MS;
    if (endsRound) [round.number, round.began] = [round.number + 1, now];
    this.#pulseIn();
    for (const other of endsRound ? pulsing : []) {
      if (other.hasVanished && pulsing.delete(other)) for (const member of other.#members) member.abandon();
    }
    for (const member of this.#members) member.hear();
  };

  readonly #fail = (): void => {
    this.#rest();
    for (const member of this.#members) {
      member.abandon();
      member.hear();
    }
  };
}
