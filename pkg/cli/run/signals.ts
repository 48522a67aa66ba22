import type { Job } from "./job.js";

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const KEYBOARD_SIGNALS: readonly string[] = ["SIGINT", "SIGQUIT"];
const OTHER_SIGNALS = ["SIGUSR1", "SIGUSR2"] as const;

/** Passes signals on to the job. While there is none, they end the wait. */
export class SignalForwarder {
  job: Job | undefined;
  received: NodeJS.Signals | undefined;
  readonly waiting = new AbortController();

  constructor(ignoresHangUp: boolean) {
    for (const signal of OTHER_SIGNALS) process.on(signal, () => this.job?.signalCommand(signal));
    for (const signal of ENDING_SIGNALS) {
      if (ignoresHangUp && signal === "SIGHUP") continue;
      process.on(signal, () => {
        this.received = signal;
        if (!this.job) this.waiting.abort();
        // Many programs take a second Ctrl-C to mean "skip the clean-up".
        else if (!(KEYBOARD_SIGNALS.includes(signal) && this.job.getsTerminalSignals())) this.job.signalAll(signal);
      });
    }
  }

  /** The job is over. If it was told to end, no other is to start. */
  detach(): void {
    this.job = undefined;
    if (this.received) this.waiting.abort();
  }
}
