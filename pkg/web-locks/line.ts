// One client's requests for each name. The core keeps them in order, and decides who holds. This only hides the time that
// the store takes, which a browser's callers never see, so giving up on it costs order and never safety.
import type { Attendance, Locks } from "../base/internal.js";
import type { LockInfo } from "./types.js";

/** The longest that a request is held back. */
const PATIENCE_MS = 10_000;
/** In Workers, a request that is still there looks far more often than this, unless the process is blocked. */
const SILENCE_MS = 2_000;

interface Line {
  readonly members: Set<Member>;
  readonly holders: Set<Member>;
  /** Those over for their callers and not yet for the store, until a request starts to wait for them. */
  readonly leaving: Set<Member>;
  /** The last request, if later ones must wait for it. */
  heldBack?: Member | undefined;
  close(): void;
}

export class Member {
  readonly info: LockInfo;
  stage: "waiting" | "held" | "leaving" | "gone" = "waiting";
  readonly #line: Line;
  readonly #attendance: Attendance | undefined;
  #lookedAt = Date.now();
  #ttlMs = 0;
  /** Those who wait for this one, and how many it waits for. */
  readonly #followers: Member[] = [];
  #awaited = 0;
  #isStolen = false;
  #hasVanished = false;
  #look = () => {};

  constructor(info: LockInfo, line: Line, attend: Locks["attend"]) {
    this.info = info;
    this.#line = line;
    const look = () => {
      this.#lookedAt = Date.now();
      this.#look();
    };
    this.#attendance = attend?.(look, () => {
      this.#hasVanished = true;
      this.removeIfVanished();
    });
    line.members.add(this);
  }

  /** It may have vanished. That is known for sure only once other requests have run for a while. */
  get isSilent(): boolean {
    return this.#attendance !== undefined && Date.now() - this.#lookedAt > SILENCE_MS;
  }

  /**
   * What to wait for before asking the core, if anything. A request that is answered at once must not find in its way a
   * lock that this client has let go, and no later request may pass it meanwhile.
   */
  turnToAsk(isAnsweredAtOnce: boolean): Promise<void> | undefined {
    const line = this.#line;
    const earlier = [...(isAnsweredAtOnce ? line.leaving : []), ...(line.heldBack ? [line.heldBack] : [])];
    if (earlier.length === 0) return undefined;
    if (isAnsweredAtOnce) line.leaving.clear();
    line.heldBack = this;
    this.#awaited = earlier.length;
    for (const other of earlier) other.#followers.push(this);
    return new Promise((resolve) => {
      const limit = setTimeout(resolve, PATIENCE_MS);
      this.#look = () => this.#awaited === 0 && resolve(clearTimeout(limit));
    });
  }

  /** Later requests wait until it steps aside. */
  holdBackOthers(): void {
    this.#line.heldBack ??= this;
  }

  /** Lets those go on who were waiting for this one. */
  stepAside(): void {
    if (this.#line.heldBack === this) this.#line.heldBack = undefined;
    for (const follower of this.#followers.splice(0)) if (--follower.#awaited === 0) follower.#wake();
  }

  /** `onStolen` is called in this request's own context, if another of this client steals the lock. */
  hold(ttlMs: number, onStolen: () => void): void {
    if (this.stage === "gone") return;
    this.stage = "held";
    this.#ttlMs = ttlMs;
    this.#line.holders.add(this);
    this.#look = () => this.#isStolen && this.stage === "held" && onStolen();
  }

  /** For a request that has just stolen the lock, and is about to be called back. */
  displaceHolders(): void {
    for (const other of [...this.#line.holders]) {
      this.#line.holders.delete(other);
      other.#isStolen = true;
      other.#wake();
    }
    this.stepAside();
  }

  startLeaving(): void {
    if (this.stage === "leaving" || this.stage === "gone") return;
    this.stage = "leaving";
    this.#line.leaving.add(this);
  }

  /** A holder that has vanished keeps its lock until that runs out. */
  removeIfVanished(): void {
    if (this.#hasVanished && (this.stage !== "held" || Date.now() - this.#lookedAt > this.#ttlMs)) this.leave();
  }

  leave(): void {
    this.#attendance?.leave();
    if (this.stage === "gone") return;
    this.stage = "gone";
    const { members, holders, leaving, close } = this.#line;
    for (const set of [members, holders, leaving]) set.delete(this);
    this.stepAside();
    if (members.size === 0) close();
  }

  #wake(): void {
    if (this.#attendance) this.#attendance.wake();
    else this.#look();
  }
}

export class Lines {
  readonly #byName = new Map<string, Line>();
  readonly #attend: Locks["attend"];
  #sweptAt = 0;

  constructor(attend: Locks["attend"]) {
    this.#attend = attend;
  }

  join(info: LockInfo): Member {
    this.#sweep();
    const close = () => this.#byName.delete(info.name);
    const line = this.#byName.get(info.name) ?? { members: new Set(), holders: new Set(), leaving: new Set(), close };
    this.#byName.set(info.name, line);
    return new Member(info, line, this.#attend);
  }

  /** Each name's are in the order of their calls. */
  members(): Member[] {
    this.#sweep();
    return [...this.#byName.values()].flatMap(({ members }) => [...members]);
  }

  #sweep(): void {
    if (!this.#attend || Math.abs(Date.now() - this.#sweptAt) < SILENCE_MS) return;
    this.#sweptAt = Date.now();
    for (const { members } of this.#byName.values()) for (const member of members) member.removeIfVanished();
  }
}
