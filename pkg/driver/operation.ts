// Drives one call into the core: starts it when there is room, and resumes it with the answer to each effect.
import type { Call, CallResult, HandleView, Output, Queue } from "#core";
import { resume, start, stop, wake, writesData } from "#core";
import { hostFailed, notify, quietly } from "../base/errors.js";
import { LeaseError } from "../base/lease-error.js";
import type { LeaseEvent } from "../base/types.js";
import type { Bytes, Reply } from "./backend.js";
import { type Backlog, HeldBack } from "./backlog.js";
import type { Caller } from "./caller.js";
import type { Client } from "./client.js";
import { Effects, type Recipient } from "./effects.js";
import { inCore, Presence, wakeOthers } from "./presence.js";
import { toError } from "./results.js";
import { Turn } from "./turn.js";

type KeysOf<T> = T extends object ? keyof T : never;
export type ResultKey = KeysOf<CallResult>;
/** The result of a call that gives `Key`, or nothing. */
export type Result<Key extends ResultKey> = Extract<CallResult, Record<Key, unknown>> & { bytes?: Bytes };

export type Handle = HandleView & { snapshot: string | undefined };

export interface Hooks extends Pick<Recipient, "callback"> {
  /** Of the lease that the call goes through. */
  snapshot?: Handle["snapshot"];
  /** The bytes that the call refers to as `FIRST_BODY`. */
  body?: Bytes;
  /** Rejects the call at once. The core goes on to settle any write in flight, and gives back what that won. */
  signal?: AbortSignal | undefined;
  /** Only tells the core to stop waiting. The call ends as the core says. */
  stopSignal?: AbortSignal | undefined;
  change?: Presence["change"];
  onHandle?(view: Handle): void;
  onProgress?(done: number): void;
}

export function run<Key extends ResultKey = never>(caller: Caller, call: Call, hooks: Hooks = {}) {
  return new Promise<Result<Key>>((resolve, reject) => {
    hooks.signal?.throwIfAborted();
    const operation = new Operation(caller, call, hooks, resolve as (result: unknown) => void, reject);
    try {
      operation.enter();
    } catch (cause) {
      operation.cutOff(cause);
    }
  });
}

/** For the calls that ask for no effect, and so end in their first step. */
export function runNow<Key extends ResultKey = never>(caller: Caller, call: Call, hooks: Hooks = {}) {
  let outcome: { result: unknown } | { error: unknown } = { result: undefined };
  const resolve = (result: unknown) => (outcome = { result });
  new Operation(caller, call, hooks, resolve, (error) => (outcome = { error })).start();
  if ("error" in outcome) throw outcome.error;
  return outcome.result as Result<Key>;
}

class Operation implements Recipient {
  readonly callback: Hooks["callback"];
  readonly #caller: Caller;
  readonly #client: Client;
  readonly #call: Call;
  readonly #hooks: Hooks;
  readonly #resolve: (result: unknown) => void;
  readonly #reject: (error: unknown) => void;
  readonly #presence = new Presence();
  readonly #effects: Effects;
  /** Listeners may call back in, so steps queue here instead of nesting. */
  readonly #steps: (() => Output[])[] = [];
  #backlog: Backlog | undefined;
  #heldBack: HeldBack | undefined;
  #phase: "held back" | "idle" | "stepping" | "over" = "held back";
  #queue: Queue | undefined;

  constructor(
    caller: Caller,
    call: Call,
    hooks: Hooks,
    resolve: (result: unknown) => void,
    reject: (error: unknown) => void,
  ) {
    const { client } = caller;
    this.callback = hooks.callback;
    this.#caller = caller;
    this.#client = client;
    this.#call = call;
    this.#hooks = hooks;
    this.#resolve = resolve;
    this.#reject = reject;
    this.#effects = new Effects(caller, this);
    this.#presence.change = hooks.change;
    this.#presence.onLeave = () => this.#backlog?.remove(this.#presence);
  }

  /** Starts, or waits in a backlog: until it has room, or the store has been silent for the call's whole timeout. */
  enter(): void {
    const [{ store, timeoutMs }, { timers }] = [this.#client, this.#caller];
    (this.#hooks.signal ?? this.#hooks.stopSignal)?.addEventListener("abort", this.#stop);
    if (timers instanceof Turn) this.#presence.turn = timers;
    this.#presence.turn?.join(this.#presence);
    const backlog = store.backlogs.before(this.#call);
    if (!backlog?.isFull || this.#hooks.stopSignal?.aborted) {
      this.start();
      return;
    }
    this.#heldBack = new HeldBack(store.backlogs, timeoutMs, timers, () => this.start(), this.cutOff);
    this.#moveTo(backlog, false);
    this.#presence.listen(this.#woken);
  }

  start(): void {
    if (this.#hooks.body) this.#effects.keep(this.#hooks.body);
    this.#phase = "idle";
    this.#step(() => {
      const [queuedMs, silentMs] = this.#heldBack?.end() ?? [0, 0];
      return start(this.#presence.id, this.#client, this.#call, this.#hooks.snapshot, queuedMs, silentMs);
    });
    if (this.#hooks.stopSignal?.aborted) this.#stop();
  }

  #moveTo(backlog: Backlog | undefined, inCore: boolean): void {
    const from = this.#backlog;
    this.#backlog = backlog;
    backlog?.add(this.#presence, inCore);
    if (from !== backlog) from?.remove(this.#presence);
  }

  readonly #woken = (): void => {
    if (this.#phase !== "held back") this.#step(() => wake(this.#presence.id, this.#client));
    else if (!this.#presence.isLive || this.#backlog?.hasAdmitted(this.#presence)) this.start();
    else this.#presence.listen(this.#woken);
  };

  readonly #stop = (): void => {
    if (this.#phase === "over") return;
    const { signal } = this.#hooks;
    if (signal) this.#reject(signal.reason);
    if (this.#phase !== "held back") this.#step(() => stop(this.#presence.id, this.#client));
    else if (signal) this.#end();
    else this.start();
  };

  answer(effect: number, { answer, bytes, keep }: Reply): void {
    const kept = bytes && keep ? this.#effects.keep(bytes) : undefined;
    this.#step(() => resume(this.#presence.id, this.#client, effect, answer, kept ? undefined : bytes, kept));
  }

  #step(step: () => Output[]): void {
    this.#steps.push(step);
    if (this.#phase !== "idle") return;
    this.#phase = "stepping";
    for (let next = this.#steps.shift(); next && this.#phase === "stepping"; next = this.#steps.shift()) {
      try {
        if (!this.#presence.isLive)
          throw new Error("The operation was dropped after a trap, or because its request seemed to have ended.");
        this.#dispatch(inCore(next));
      } catch (cause) {
        this.cutOff(cause);
      }
    }
    if (this.#phase !== "stepping") return;
    this.#phase = "idle";
    this.#moveTo(this.#client.store.backlogs.of(this.#queue), true);
    if (this.#queue) this.#presence.listen(this.#woken);
  }

  #dispatch(outputs: Output[]): void {
    // State first: a lease must stop counting as held before its release is sent, or anyone is told.
    for (const output of outputs) if (output.kind === "handle") this.#show(output);
    const last = outputs.find(({ kind }) => kind === "done" || kind === "failed");
    const result = last?.kind === "done" && last.result !== "empty" ? last.result : {};
    const bytes = "object" in result && { bytes: this.#effects.bytes((result as Result<"object">).object.body) };
    if (last) this.#end();
    this.#queue = undefined;
    wakeOthers(outputs);
    // An effect that was asked for and dropped within the step, such as an unused timeout, is never begun.
    const cancelled = (id: number) => outputs.some((other) => other.kind === "cancel" && other.id === id);
    for (const output of outputs)
      if (output.kind !== "perform" || !(last || cancelled(output.id))) this.#handle(output);
    if (last && this.#effects.thrown) this.#reject(this.#effects.thrown.error);
    else if (last?.kind === "failed") this.#reject(toError(last.error));
    else if (last) this.#resolve({ ...result, ...bytes });
  }

  #show({ view, attached }: { view: HandleView; attached?: string }): void {
    this.#hooks.onHandle?.(Object.assign(view, { snapshot: attached }));
  }

  #handle(output: Output): void {
    if (output.kind === "perform") this.#effects.perform(output);
    else if (output.kind === "cancel") this.#effects.cancel(output.id);
    else if (output.kind === "free") this.#effects.free(output.id);
    else if (output.kind === "queued") this.#queue = output.queue;
    else if (output.kind === "progress") notify(this.#hooks.onProgress, output.done);
    else if (output.kind === "print") notify((text) => console.warn(text), output.text);
    else if (output.kind === "cost") {
      this.#caller.requests += output.requests;
      this.#caller.waitedMs += output.waited;
    } else if (output.kind === "event") {
      const { kind: _, ...event } = output;
      notify(this.#client.onEvent, event as LeaseEvent);
    }
  }

  #end(): void {
    this.#phase = "over";
    this.#presence.leave();
    this.#presence.turn?.leave(this.#presence);
    this.#effects.clear();
    this.#heldBack?.cancel();
    quietly(() => (this.#hooks.signal ?? this.#hooks.stopSignal)?.removeEventListener("abort", this.#stop));
  }

  readonly cutOff = (cause: unknown): void => {
    if (this.#phase === "over") return;
    const hasStarted = this.#phase !== "held back";
    this.#presence.abandon();
    this.#end();
    if (cause instanceof LeaseError) this.#reject(cause);
    else this.#reject(hasStarted ? cutOffError(this.#call, cause) : hostFailed(cause));
  };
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
