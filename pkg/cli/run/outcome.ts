// How `run` ends: its last words, and its exit code.
import { existsSync } from "node:fs";
import { LeaseError } from "bucket-lease";
import { EXIT, exitCodeOfSignal } from "../exit.js";
import { printNotice, quote } from "../output.js";
import type { Invocation } from "./invocation.js";
import type { JobResult } from "./job.js";

const NO_INTERPRETER = "names an interpreter that was not found. Check its #! line, and save it with LF line endings";

export function exitCodeOf(result: JobResult): number {
  if ("error" in result) return result.error.code === "ENOENT" ? EXIT.notFound : EXIT.cannotRun;
  return "signal" in result ? exitCodeOfSignal(result.signal) : result.code;
}

export function exitAs({ program, flags }: Invocation, result: JobResult): number {
  const exitCode = exitCodeOf(result);
  if ("error" in result) {
    // The system gives the same error for a script whose interpreter is missing.
    const missing = program[0]?.includes("/") && existsSync(program[0]) ? NO_INTERPRETER : "was not found";
    const why = exitCode === EXIT.notFound ? missing : `cannot be run (${result.error.code})`;
    const advice = program[0]?.includes(" ") ? " For a line of shell, write: -- sh -c 'LINE'" : "";
    printNotice(flags.json, `The command ${quote(program[0] ?? "")} ${why}.${advice}`);
  }
  // A shell breaks out of a loop on Ctrl-C only if the program died of it.
  if ("signal" in result && result.signal === "SIGINT" && process.platform !== "win32") {
    // Not yet, since a wait that was cut short is still leaving its queue. Another Ctrl-C ends that too.
    process.removeAllListeners("SIGINT").once("beforeExit", () => process.kill(process.pid, "SIGINT"));
  }
  return exitCode;
}

/** Throws `error` on, unless it says that the lease is busy and there is a code for that. */
export function exitIfBusy({ flags }: Invocation, error: unknown, exitCode = flags.busyExitCode): number {
  if (!(error instanceof LeaseError) || error.code !== "BUSY" || exitCode === undefined) throw error;
  // Quiet, or cron would mail about each turn that another machine took.
  if (flags.json) printNotice(true, error.message, { event: "busy", holder: error.holder });
  return exitCode;
}

export function announceEnd({ flags }: Invocation, exitCode: number): void {
  if (flags.json) printNotice(true, "The command is over.", { event: "ended", exitCode });
}

export function lostBeforeRelease({ name }: Invocation, exitCode: number): LeaseError {
  const taken = `the lease ${quote(name)} was revoked or taken over before its release`;
  return new LeaseError("LOST", `The command ended with ${exitCode}, but ${taken}. Check its work.`);
}
