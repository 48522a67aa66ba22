// Performs what one operation asks for, and keeps the bytes that stay out of wasm memory.
import type { Effect, KeptBytes, Payload } from "#core";
import { quietly } from "../base/errors.js";
import { type Bytes, failed, type Reply } from "./backend.js";
import type { Caller } from "./caller.js";
import { runtime } from "./instance.js";
import { live } from "./presence.js";

/**
 * A Worker's clock stands still while it computes, and its timers then ring one upon another. So before a timer ends a
 * wait for a reply, the event loop gets this many turns to deliver one that has arrived.
 */
const LAST_LOOKS = 16;
const NO_BYTES = new Uint8Array();
const encoder = new TextEncoder();

export const FIRST_BODY = 1;
export const CALLER_THREW = "The caller's code threw.";

export interface Recipient {
  answer(effect: number, reply: Reply): void;
  /** The host, or the store's own code, has failed. */
  readonly cutOff: (cause: unknown) => void;
  callback?(value: string | null, body: Bytes | undefined): Promise<Reply>;
}

interface Pending {
  /** Bytes of the reply that the core has not been told of. */
  received: number;
  cancel?: () => void;
}

export class Effects {
  /** What the call's callback threw, to be rethrown once the operation has ended. */
  thrown: { error: unknown } | undefined;
  readonly #caller: Caller;
  readonly #recipient: Recipient;
  readonly #pending = new Map<number, Pending>();
  readonly #bodies = new Map<number, Bytes>();
  #nextBody = FIRST_BODY;

  constructor(caller: Caller, recipient: Recipient) {
    this.#caller = caller;
    this.#recipient = recipient;
  }

  keep(bytes: Bytes): KeptBytes {
    this.#bodies.set(this.#nextBody, bytes);
    return { id: this.#nextBody++, size: bytes.length };
  }

  free(id: number): void {
    this.#bodies.delete(id);
  }

  bytes(body: Payload | Bytes): Bytes {
    if (typeof body === "object") return body;
    return (typeof body === "number" ? this.#bodies.get(body) : body && encoder.encode(body)) || NO_BYTES;
  }

  perform({ id, effect, attached }: { id: number; effect: Effect; attached?: Bytes | number }): void {
    const pending: Pending = { received: 0 };
    this.#pending.set(id, pending);
    const reply = (reply: Reply) => {
      if (this.#pending.delete(id)) this.#recipient.answer(id, reply);
    };
    const payload = attached ?? ("body" in effect ? effect.body : null);
    const body = payload === null ? undefined : this.bytes(payload);

    if (effect.kind === "sleep") {
      let looks = runtime.separateRequests ? LAST_LOOKS : 0;
      const sleep = (ms: number) => {
        pending.cancel = this.#caller.timers.after(ms, ring, this.#recipient.cutOff);
      };
      const ring = () => {
        if (this.#pending.size > 1 && looks-- > 0) return sleep(1);
        this.#reportReceived();
        reply({ answer: "done" });
      };
      sleep(effect.ms);
    } else if (effect.kind === "change") {
      reply(live.get(effect.operation)?.change?.(effect.value) ?? failed("UNAVAILABLE", "The caller has gone."));
    } else if (effect.kind === "callback") {
      this.#recipient.callback?.(effect.value, body).then(reply, (error) => {
        this.thrown = { error };
        reply(failed("INVALID", CALLER_THREW));
      });
    } else if (effect.kind === "sha256") {
      const digest = async () => new Uint8Array(await crypto.subtle.digest("SHA-256", body ?? NO_BYTES));
      digest().then(
        (bytes) => reply({ answer: "done", bytes }),
        () => reply({ answer: "done" }),
      );
    } else {
      const { store, backend } = this.#caller.client;
      const answered = (answer: Reply) => {
        if (this.#pending.has(id) && effect.kind !== "credentials") store.backlogs.answers++;
        reply(answer);
      };
      const replied = backend.perform(
        effect,
        body ?? NO_BYTES,
        (cancel) => (pending.cancel = cancel),
        (bytes) => (pending.received += bytes),
      );
      if (replied instanceof Promise) replied.then(answered, this.#recipient.cutOff);
      else answered(replied);
    }
  }

  /** The core looks at progress only when a timer ends, so it is not stepped for each chunk. */
  #reportReceived(): void {
    for (const [id, pending] of this.#pending) {
      const { received } = pending;
      pending.received = 0;
      if (received > 0) this.#recipient.answer(id, { answer: { received } });
    }
  }

  cancel(id: number): void {
    quietly(() => this.#pending.get(id)?.cancel?.());
    this.#pending.delete(id);
  }

  clear(): void {
    for (const id of this.#pending.keys()) this.cancel(id);
    this.#bodies.clear();
  }
}
