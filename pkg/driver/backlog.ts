// Once one of the core's queues is long enough to keep the store busy, further calls wait here, in no wasm memory.
import type { Call, Queue } from "#core";
import type { Presence } from "./presence.js";

/** Calls in the core beyond these would share nothing more. */
const LIMITS = { request: 16, holderRequest: 16, shared: 512, plain: 32, batched: 512 };

/** One queue of the core's, and the calls that are waiting to enter it. */
export class Backlog {
  readonly #limit: number;
  readonly #onEmpty: (() => void) | undefined;
  readonly #inside = new Set<Presence>();
  readonly #outside = new Set<Presence>();
  /** Woken to enter, and not yet started. */
  readonly #admitted = new Set<Presence>();

  constructor(limit: number, onEmpty?: () => void) {
    this.#limit = limit;
    this.#onEmpty = onEmpty;
  }

  /** A call that has had its turn in some backlog does not go to the back again for those that came later. */
  stops(hasWaited: boolean): boolean {
    return this.#inside.size >= this.#limit || (!hasWaited && this.#outside.size + this.#admitted.size > 0);
  }

  hasAdmitted(presence: Presence): boolean {
    return this.#admitted.has(presence);
  }

  add(presence: Presence, inCore: boolean): void {
    (inCore ? this.#inside : this.#outside).add(presence);
    if (inCore) this.#admitted.delete(presence);
    this.#admit();
  }

  remove(presence: Presence): void {
    for (const members of [this.#inside, this.#outside, this.#admitted]) members.delete(presence);
    this.#admit();
    if (this.#inside.size + this.#outside.size + this.#admitted.size === 0) this.#onEmpty?.();
  }

  #admit(): void {
    for (const next of this.#outside) {
      if (this.#inside.size + this.#admitted.size >= this.#limit) return;
      this.#outside.delete(next);
      this.#admitted.add(next);
      next.wake();
    }
  }
}

export class StoreBacklogs {
  readonly request = new Backlog(LIMITS.request);
  readonly holderRequest = new Backlog(LIMITS.holderRequest);
  readonly shared = new Backlog(LIMITS.shared);
}

/** The backlogs that one call may meet. */
export class Route {
  readonly #call: Call;
  readonly #store: StoreBacklogs;
  readonly #names: Map<string, Backlog>;
  readonly #name: { key: string; limit: number } | undefined;

  constructor(call: Call, store: StoreBacklogs, names: Map<string, Backlog>) {
    this.#call = call;
    this.#store = store;
    this.#names = names;
    this.#name = nameOf(call);
  }

  get forName(): Backlog | undefined {
    return this.#name && this.#names.get(this.#name.key);
  }

  get forStore(): Backlog[] {
    if (typeof this.#call !== "object" || !("lease" in this.#call)) return [this.#store.shared, this.#store.request];
    // A renewal must not wait behind thousands of releases.
    const call = this.#call.lease;
    return typeof call === "string" || "renew" in call ? [] : [this.#store.holderRequest];
  }

  /** Where a call counts that the core has put in `queue`. */
  backlogOf(queue: Queue | undefined): Backlog | undefined {
    if (queue !== "name") return queue === undefined || queue === "other" ? undefined : this.#store[queue];
    if (!this.#name) return undefined;
    const [names, { key, limit }] = [this.#names, this.#name];
    if (!names.has(key)) names.set(key, new Backlog(limit, () => names.delete(key)));
    return names.get(key);
  }
}

function nameOf(call: Call): { key: string; limit: number } | undefined {
  if (typeof call !== "object") return undefined;
  if ("update" in call) return { key: `update/${call.update.name}`, limit: LIMITS.batched };
  if (!("acquire" in call) || call.acquire.names?.length !== 1) return undefined;
  const { recipe = "plain", names, fair } = call.acquire;
  if (recipe === "all") return undefined;
  if (recipe === "plain") return { key: `${fair ? "fair" : "plain"}/${names[0]}`, limit: LIMITS.plain };
  // A caller that will take the old value never waits.
  if ("refresh" in recipe && recipe.refresh.stale) return undefined;
  // One that will not wait must not be held back, and so would pass any that were.
  if ("lock" in recipe) return undefined;
  return { key: `${Object.keys(recipe)}/${names[0]}`, limit: LIMITS.batched };
}
