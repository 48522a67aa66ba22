// Performs what one operation asks for, and keeps the bytes that stay out of wasm memory.
import type { Effect, KeptBytes, Payload } from "#core";
import { type Bytes, failed, type Reply } from "./backend.js";
import type { Client } from "./client.js";
import { live } from "./presence.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const NO_BYTES = new Uint8Array();
const encoder = new TextEncoder();

export const FIRST_BODY = 1;
export const CALLER_THREW = "The caller's code threw.";

export interface Recipient {
  answer(effect: number, reply: Reply): void;
  /** The store's own code has failed. */
  cutOff(cause: unknown): void;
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
  readonly #client: Client;
  readonly #recipient: Recipient;
  readonly #pending = new Map<number, Pending>();
  readonly #bodies = new Map<number, Bytes>();
  #nextBody = FIRST_BODY;

  constructor(client: Client, recipient: Recipient) {
    this.#client = client;
    this.#recipient = recipient;
  }

  keep(bytes: Bytes): KeptBytes {
    this.#bodies.set(this.#nextBody, bytes);
    return { id: this.#nextBody++, size: bytes.length };
  }

  free(id: number): void {
    this.#bodies.delete(id);
  }

  bytes(body: Payload): Bytes {
    return (typeof body === "number" ? this.#bodies.get(body) : body && encoder.encode(body)) || NO_BYTES;
  }

  perform(id: number, effect: Effect): void {
    const pending: Pending = { received: 0 };
    this.#pending.set(id, pending);
    const reply = (reply: Reply) => {
      if (this.#pending.delete(id)) this.#recipient.answer(id, reply);
    };
    const body = "body" in effect && effect.body !== null ? this.bytes(effect.body) : undefined;

    if (effect.kind === "sleep") {
      const ring = () => {
        this.#reportReceived();
        reply({ answer: "done" });
      };
      const timer = setTimeout(ring, Math.min(effect.ms, LONGEST_TIMER_MS));
      pending.cancel = () => clearTimeout(timer);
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
      const answered = (answer: Reply) => {
        if (this.#pending.has(id) && effect.kind !== "credentials") this.#client.store.backlogs.answers++;
        reply(answer);
      };
      const replied = this.#client.backend.perform(
        effect,
        body ?? NO_BYTES,
        (cancel) => (pending.cancel = cancel),
        (bytes) => (pending.received += bytes),
      );
      if (replied instanceof Promise) replied.then(answered, (cause) => this.#recipient.cutOff(cause));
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
    this.#pending.get(id)?.cancel?.();
    this.#pending.delete(id);
  }

  clear(): void {
    for (const id of this.#pending.keys()) this.cancel(id);
    this.#bodies.clear();
  }
}
