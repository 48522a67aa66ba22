// Drives one call into the core: performs the effects that it asks for, and resumes it with each answer.
import type { Call, CallResult, Effect, HandleView, KeptBytes, Output, Payload } from "#core";
import { resume, start, stop, writesData } from "#core";
import { notify } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { LeaseEvent } from "../base/types.js";
import { type Bytes, failed, type Reply } from "./backend.js";
import type { Client } from "./client.js";
import { abandon, inCore, isLive, type Liveness, register, unregister } from "./instance.js";
import { toError } from "./results.js";

/** How long a caller's callback may take before its operation counts as overdue. */
const CALLBACK_ALLOWANCE_MS = 3_600_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const NO_BYTES = new Uint8Array();
const encoder = new TextEncoder();

type KeysOf<T> = T extends object ? keyof T : never;
export type ResultKey = KeysOf<CallResult>;
/** The result of a call that gives `Key`, or nothing. */
export type Result<Key extends ResultKey> = Extract<CallResult, Record<Key, unknown>> & { bytes?: Bytes };

export interface Hooks {
  /** The bytes that the call refers to as `FIRST_BODY`. */
  body?: Bytes;
  /** Rejects the call at once. The core goes on to settle any write in flight, and gives back what that won. */
  signal?: AbortSignal | undefined;
  callback?(value: string | null, body: Bytes | undefined): Promise<Reply>;
  onHandle?(view: HandleView): void;
  onProgress?(done: number): void;
}

export const FIRST_BODY = 1;

export function run<Key extends ResultKey = never>(client: Client, call: Call, hooks: Hooks = {}) {
  return new Promise<Result<Key>>((resolve, reject) => {
    hooks.signal?.throwIfAborted();
    new Operation(client, call, hooks, resolve as (result: unknown) => void, reject).start();
  });
}

/** For the calls that ask for no effect, and so end in their first step. */
export function runNow<Key extends ResultKey = never>(client: Client, call: Call, hooks: Hooks = {}) {
  let outcome: { result: unknown } | { error: unknown } = { result: undefined };
  const resolve = (result: unknown) => (outcome = { result });
  new Operation(client, call, hooks, resolve, (error) => (outcome = { error })).start();
  if ("error" in outcome) throw outcome.error;
  return outcome.result as Result<Key>;
}

class Operation {
  readonly #client: Client;
  readonly #call: Call;
  readonly #hooks: Hooks;
  readonly #resolve: (result: unknown) => void;
  readonly #reject: (error: unknown) => void;
  readonly #liveness: Liveness = { due: 0, overdueSince: undefined };
  readonly #id = register(this.#liveness);
  readonly #effects = new Map<number, { due: number; cancel?: () => void }>();
  readonly #bodies = new Map<number, Bytes>();
  /** Listeners may call back in, so steps queue here instead of nesting. */
  readonly #steps: (() => Output[])[] = [];
  #nextBody = FIRST_BODY;
  #stepping = false;
  #over = false;
  #thrown: { error: unknown } | undefined;

  constructor(
    client: Client,
    call: Call,
    hooks: Hooks,
    resolve: (result: unknown) => void,
    reject: (error: unknown) => void,
  ) {
    this.#client = client;
    this.#call = call;
    this.#hooks = hooks;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  start(): void {
    if (this.#hooks.body) this.#keep(this.#hooks.body);
    this.#hooks.signal?.addEventListener("abort", this.#stop);
    this.#step(() => start(this.#id, this.#client, this.#call));
  }

  readonly #stop = (): void => {
    this.#reject(this.#hooks.signal?.reason);
    this.#step(() => stop(this.#id, this.#client));
  };

  #keep(bytes: Bytes): KeptBytes {
    this.#bodies.set(this.#nextBody, bytes);
    return { id: this.#nextBody++, size: bytes.length };
  }

  #bytes(body: Payload): Bytes {
    return (typeof body === "number" ? this.#bodies.get(body) : body && encoder.encode(body)) || NO_BYTES;
  }

  #step(step: () => Output[]): void {
    this.#steps.push(step);
    if (this.#stepping) return;
    this.#stepping = true;
    for (let next = this.#steps.shift(); next && !this.#over; next = this.#steps.shift()) {
      try {
        if (!isLive(this.#id)) throw new Error("The operation was dropped after a trap, or for being long overdue.");
        this.#dispatch(inCore(next));
      } catch (cause) {
        this.#cutOff(cause);
      }
    }
    this.#stepping = false;
    this.#liveness.overdueSince = undefined;
    this.#liveness.due = 0;
    for (const { due } of this.#effects.values()) this.#liveness.due = Math.max(this.#liveness.due, due);
  }

  #dispatch(outputs: Output[]): void {
    // State first: a lease must stop counting as held before its release is sent, or anyone is told.
    for (const output of outputs) if (output.kind === "handle") this.#hooks.onHandle?.(output.view);
    const last = outputs.find(({ kind }) => kind === "done" || kind === "failed");
    const result = last?.kind === "done" && last.result !== "empty" ? last.result : {};
    const bytes = "object" in result && { bytes: this.#bytes((result as Result<"object">).object.body) };
    if (last) this.#end();
    for (const output of outputs) this.#handle(output);
    if (last && this.#thrown) this.#reject(this.#thrown.error);
    else if (last?.kind === "failed") this.#reject(toError(last.error));
    else if (last) this.#resolve({ ...result, ...bytes });
  }

  #handle(output: Output): void {
    if (output.kind === "perform" && !this.#over) {
      this.#perform(output.id, output.effect);
    } else if (output.kind === "cancel") {
      this.#effects.get(output.id)?.cancel?.();
      this.#effects.delete(output.id);
    } else if (output.kind === "free") {
      this.#bodies.delete(output.id);
    } else if (output.kind === "progress") {
      notify(this.#hooks.onProgress, output.done);
    } else if (output.kind === "event") {
      const { kind: _, ...event } = output;
      notify(this.#client.onEvent, event as LeaseEvent);
    }
  }

  #perform(id: number, effect: Effect): void {
    const pending: { due: number; cancel?: () => void } = { due: 0 };
    this.#effects.set(id, pending);
    const reply = ({ answer, bytes, keep }: Reply) => {
      if (!this.#effects.delete(id)) return;
      const kept = bytes && keep ? this.#keep(bytes) : undefined;
      this.#step(() => resume(this.#id, this.#client, id, answer, kept ? undefined : bytes, kept));
    };
    const body = "body" in effect && effect.body !== null ? this.#bytes(effect.body) : undefined;

    if (effect.kind === "sleep") {
      const timer = setTimeout(reply, Math.min(effect.ms, LONGEST_TIMER_MS), { answer: "done" });
      pending.due = performance.now() + effect.ms;
      pending.cancel = () => clearTimeout(timer);
    } else if (effect.kind === "callback") {
      pending.due = performance.now() + CALLBACK_ALLOWANCE_MS;
      this.#hooks.callback?.(effect.value, body).then(reply, (error) => {
        this.#thrown = { error };
        reply(failed("INVALID", "The caller's code threw."));
      });
    } else if (effect.kind === "sha256") {
      const digest = async () => new Uint8Array(await crypto.subtle.digest("SHA-256", body ?? NO_BYTES));
      digest().then(
        (bytes) => reply({ answer: "done", bytes }),
        () => reply({ answer: "done" }),
      );
    } else {
      // Every request has a timeout running beside it, which is what makes it due.
      const replied = this.#client.backend.perform(effect, body ?? NO_BYTES, (cancel) => (pending.cancel = cancel));
      if (replied instanceof Promise) replied.then(reply, (cause) => this.#cutOff(cause));
      else reply(replied);
    }
  }

  #end(): void {
    this.#over = true;
    unregister(this.#id);
    this.#hooks.signal?.removeEventListener("abort", this.#stop);
    for (const { cancel } of this.#effects.values()) cancel?.();
    this.#effects.clear();
    this.#bodies.clear();
  }

  #cutOff(cause: unknown): void {
    if (this.#over) return;
    abandon(this.#id);
    this.#end();
    this.#reject(cause instanceof LeaseError ? cause : cutOffError(this.#call, cause));
  }
}

function cutOffError(call: Call, cause: unknown): LeaseError {
  try {
    const message = "The call was cut off inside the library; `cause` says how. Try again.";
    if (!inCore(() => writesData(call))) return new LeaseError("UNAVAILABLE", message, { cause });
  } catch {
    // With no core to ask, assume the worst.
  }
  const message = "The call was cut off, and may have written. Read before you repeat it.";
  return new LeaseError("OUTCOME_UNKNOWN", message, { cause });
}
