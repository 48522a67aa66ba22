// What a client keeps between operations: plain data only, since in Workers a promise may not cross requests.
import { LRUCache } from "lru-cache";
import type { ClientSettings, ClientState } from "#core";
import type { LeaseEvent } from "../base/types.js";
import type { Backend } from "./backend.js";

const MAX_HINT_CHARACTERS = 8 * 1024 * 1024;
/** What an entry costs beyond its text. */
const ENTRY_SIZE = 64;

const storeIds = new WeakMap<Backend, number>();
let lastId = 0;

export class Client implements ClientState {
  readonly id = ++lastId;
  readonly storeId: number;
  readonly backend: Backend;
  readonly settings: ClientSettings;
  readonly onEvent: ((event: LeaseEvent) => void) | undefined;
  #hints: LRUCache<string, string> | undefined;

  constructor(backend: Backend, settings: ClientSettings = {}, onEvent?: (event: LeaseEvent) => void) {
    this.storeId = storeIds.get(backend) ?? this.id;
    storeIds.set(backend, this.storeId);
    this.backend = backend;
    this.settings = { ...settings, store: backend.settings, listening: onEvent !== undefined };
    this.onEvent = onEvent;
  }

  get quirks(): string | undefined {
    return this.backend.quirks;
  }

  set quirks(quirks: string | undefined) {
    this.backend.quirks = quirks;
  }

  getHints(key: string): string | undefined {
    return this.#hints?.get(key);
  }

  setHints(key: string, hints: string): void {
    this.#hints ??= new LRUCache({ maxSize: MAX_HINT_CHARACTERS });
    this.#hints.set(key, hints, { size: key.length + hints.length + ENTRY_SIZE });
  }
}
