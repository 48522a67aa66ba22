// The host's side of one held lease: its state between calls, the order of its writes, its timer and its signal.
import type { LeaseCall } from "#core";
import { hostFailed, quietly } from "../base/errors.js";
import type { Caller } from "../driver/caller.js";
import { type Handle, type Hooks, type ResultKey, run, runNow } from "../driver/operation.js";
import type { Cancel } from "../driver/timers.js";

/** After a call about the heartbeat was cut off before the core could plan the next. */
const RETRY_MS = 100;

export class Holding {
  view: Handle;
  /** The value's text when the lease was won: the only one that another language can have written. */
  readonly inherited: string | null;
  /** The call that won it, which renewals count for. */
  readonly caller: Caller;
  readonly #callerSignal: AbortSignal | undefined;
  /** Whether its timer keeps the process running, as it must while guarded work waits on nothing else. */
  readonly #scoped: boolean;
  #stopTimer: Cancel | undefined;
  #turn: Promise<unknown> | undefined;
  #renewing = false;
  #controller!: AbortController;
  #interrupted = false;

  constructor(caller: Caller, view: Handle, signal: AbortSignal | undefined, scoped: boolean) {
    this.caller = caller;
    this.view = view;
    this.inherited = view.value;
    this.#callerSignal = signal;
    this.#scoped = scoped;
  }

  /** Starts the heartbeat. Throws what the host does. */
  begin(): void {
    this.#controller = new AbortController();
    this.#follow(this.view);
  }

  get remainingMs(): number {
    if (this.view.phase !== "open") return 0;
    const { wall, monotonic } = this.view.deadline;
    const remaining = Math.max(
      0,
      quietly(() => Math.min(wall - Date.now(), monotonic - Math.floor(performance.now()))) ?? 0,
    );
    // After a pause the timer may not have had its turn yet.
    if (remaining === 0) this.#interruptByState();
    return remaining;
  }

  get signal(): AbortSignal {
    void this.remainingMs;
    return this.#controller.signal;
  }

  /** Runs a call once the earlier ones have settled. */
  write<Key extends ResultKey = never>(call: LeaseCall, hooks?: Hooks, caller?: Caller) {
    const start = () => this.outOfTurn<Key>(call, { ...hooks, onHandle: this.#update }, caller);
    // The turn is taken before the call starts, since a listener may write from inside it.
    const earlier = this.#turn;
    let over = () => {};
    const turn = new Promise<void>((resolve) => {
      over = () => {
        if (this.#turn === turn) this.#turn = undefined;
        resolve();
      };
    });
    this.#turn = turn;
    return (earlier ? earlier.then(start) : start()).finally(over);
  }

  /** For what a job has done. It is retried while the lease lasts, unless the job's caller aborts. */
  save<Key extends ResultKey = never>(call: LeaseCall, caller?: Caller) {
    return this.write<Key>(call, { stopSignal: this.#callerSignal }, caller);
  }

  /** The last write of guarded work. If it is cut off, the heartbeat must still stop. */
  async end<Key extends ResultKey = never>(call: LeaseCall, caller?: Caller) {
    try {
      return await this.save<Key>(call, caller);
    } finally {
      if (this.view.phase === "open") await this.write("retire").catch(() => this.#stopTimer?.());
    }
  }

  /** For a call that does not change the handle. */
  outOfTurn<Key extends ResultKey = never>(call: LeaseCall, hooks?: Hooks, caller = this.caller) {
    return run<Key>(caller, { lease: call }, { ...hooks, snapshot: this.view.snapshot });
  }

  /** For a call that sends nothing. */
  ask<Key extends ResultKey = never>(call: LeaseCall, hooks?: Hooks) {
    return runNow<Key>(this.caller, { lease: call }, { ...hooks, snapshot: this.view.snapshot });
  }

  /** The LOST or EXPIRED error for a lease that is not held. */
  interruption(): unknown {
    try {
      return this.ask("interruption");
    } catch (error) {
      return error;
    }
  }

  howLost(): string {
    return this.ask<"text">("howLost").text;
  }

  /** With no heartbeat the lease will run out, so its holder is told now. */
  readonly #fail = (cause: unknown): void => this.#interrupt(hostFailed(cause));

  readonly #update = (view: Handle): void => {
    try {
      this.#follow(view);
    } catch (cause) {
      this.#fail(cause);
    }
  };

  #follow(view: Handle): void {
    // A renewal that lands late must not hide that the lease had run out.
    void this.remainingMs;
    this.view = view;
    if (view.phase === "lost") this.#interruptByState();
    // A release that the store rejects opens the handle again.
    if (view.phase !== "open") this.#stopListening();
    else if (this.#callerSignal?.aborted) this.#passOnAbort();
    else if (!this.#interrupted) this.#callerSignal?.addEventListener("abort", this.#passOnAbort);
    this.#pollIn(view.timeout.renewNow && !this.#renewing ? 0 : view.timeout.pollInMs);
  }

  #pollIn(ms: number | null): void {
    this.#stopTimer?.();
    if (ms === null) return void this.remainingMs;
    this.#stopTimer = this.caller.timers.after(ms, () => this.#poll(), this.#fail, this.#scoped);
  }

  #poll(): void {
    try {
      this.ask("pollTimeout", { onHandle: this.#update });
    } catch {
      this.#pollIn(RETRY_MS);
      return;
    }
    if (!this.view.timeout.renewNow || this.#renewing) return;
    this.#renewing = true;
    this.#pollIn(this.view.timeout.pollInMs);
    const pollAgain = (ms: number) => () => {
      this.#renewing = false;
      if (this.view.timeout.renewNow) this.#pollIn(ms);
    };
    this.write("handleTimeout").then(pollAgain(0), pollAgain(RETRY_MS)).catch(this.#fail);
  }

  readonly #passOnAbort = (): void => this.#interrupt(this.#callerSignal?.reason);

  #interruptByState(): void {
    if (!this.#interrupted) this.#interrupt(this.interruption());
  }

  #interrupt(reason: unknown): void {
    this.#interrupted = true;
    this.#stopListening();
    quietly(() => this.#controller.abort(reason));
  }

  #stopListening(): void {
    quietly(() => this.#callerSignal?.removeEventListener("abort", this.#passOnAbort));
  }
}
