// What a client keeps between operations: plain data only, since in Workers a promise may not cross requests.
import type { ClientSettings, ClientState } from "#core";
import { utcOffset } from "../base/time-zones.js";
import type { LeaseEvent } from "../base/types.js";
import type { Backend } from "./backend.js";
import { Backlogs } from "./backlog.js";
import { runtime } from "./instance.js";

/** Workers run six connections at a time, and a renewal must find one free. */
const WORKER_UPLOADS = 4;

const stores = new WeakMap<Backend, { id: number; backlogs: Backlogs }>();
let lastId = 0;

export class Client implements ClientState {
  readonly id = ++lastId;
  readonly store: { id: number; backlogs: Backlogs };
  readonly backend: Backend;
  readonly settings: ClientSettings;
  readonly onEvent: ((event: LeaseEvent) => void) | undefined;
  readonly utcOffset = utcOffset;
  /** As the core has read it from the settings. */
  timeoutMs = 0;

  constructor(backend: Backend, settings: ClientSettings = {}, onEvent?: (event: LeaseEvent) => void) {
    this.store = stores.get(backend) ?? { id: this.id, backlogs: new Backlogs() };
    stores.set(backend, this.store);
    const uploads = backend.limits?.uploads ?? (runtime.separateRequests ? WORKER_UPLOADS : undefined);
    this.backend = backend;
    this.settings = {
      ...settings,
      store: backend.settings,
      limits: { ...backend.limits, uploads },
      rehearsal: backend.rehearsal,
      listening: onEvent !== undefined,
    };
    this.onEvent = onEvent;
  }

  get storeId(): number {
    return this.store.id;
  }

  get quirks(): string | undefined {
    return this.backend.quirks;
  }

  set quirks(quirks: string | undefined) {
    this.backend.quirks = quirks;
  }
}
