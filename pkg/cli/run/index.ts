// `run`: flock across machines.
import { hostname } from "node:os";
import { type Lease, LeaseError } from "bucket-lease";
import { Command, Option } from "commander";
import { HOW_LOST, type LeaseInternals, RELEASE_UNUSED } from "../../base/internal.js";
import { connect, type SharedFlags } from "../connection.js";
import { EXIT, exitCodeHelp, exitCodeOfSignal, messageOf } from "../exit.js";
import { durationOption, integerOption } from "../options.js";
import { printNotice, quote } from "../output.js";
import { Job, type JobResult } from "./job.js";
import { ORPHAN_ACTIONS, type SuperviseOptions, supervise } from "./supervise.js";

interface RunFlags extends SharedFlags, Pick<SuperviseOptions, "ttl" | "maxHold" | "grace" | "orphans"> {
  wait?: number;
  w?: number;
  label?: string;
  busyExitCode?: number;
}

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const KEYBOARD_SIGNALS: readonly string[] = ["SIGINT", "SIGQUIT"];
const OTHER_SIGNALS = ["SIGUSR1", "SIGUSR2"] as const;

/** Passes signals on to the job. Before there is one, they end the wait. */
class SignalForwarder {
  job: Job | undefined;
  received: NodeJS.Signals | undefined;
  readonly waiting = new AbortController();

  constructor() {
    for (const signal of OTHER_SIGNALS) process.on(signal, () => this.job?.signalCommand(signal));
    for (const signal of ENDING_SIGNALS) {
      process.on(signal, () => {
        this.received = signal;
        if (!this.job) this.waiting.abort();
        // Many programs take a second Ctrl-C to mean "skip the clean-up".
        else if (!(KEYBOARD_SIGNALS.includes(signal) && this.job.getsTerminalSignals())) this.job.signalAll(signal);
      });
    }
  }
}

function exitCodeOf(result: JobResult): number {
  if ("error" in result) return result.error.code === "ENOENT" ? EXIT.notFound : EXIT.cannotRun;
  return "signal" in result ? exitCodeOfSignal(result.signal) : result.code;
}

/** A shell breaks out of a loop on Ctrl-C only if the program died of it. */
function exitAs(result: JobResult): number {
  if ("signal" in result && result.signal === "SIGINT" && process.platform !== "win32") {
    process.removeAllListeners("SIGINT").kill(process.pid, "SIGINT");
  }
  return exitCodeOf(result);
}

/** False if someone else has had the lease. */
function release(lease: Lease, failed: boolean, flags: RunFlags): Promise<boolean> {
  return lease.release({ failed }).catch((error: unknown) => {
    printNotice(flags.json, `The lease was not released, and will expire. ${messageOf(error)}`, { event: "warning" });
    return true;
  });
}

async function runJob(program: string[], lease: Lease, signals: SignalForwarder, options: SuperviseOptions) {
  const variables = { LEASE_NAME: lease.name, LEASE_TOKEN: `${lease.token}`, LEASE_PREVIOUS: lease.previous };
  try {
    signals.job = new Job(program, variables);
  } catch (error) {
    return { result: { error } as JobResult };
  }
  const leaseError = await supervise(signals.job, lease, options);
  signals.job.cancelGuard();
  return { result: signals.job.result as JobResult, leaseError };
}

async function runUnderLease(name: string, program: string[], flags: RunFlags): Promise<number> {
  const { ttl, wait = flags.w, maxHold, busyExitCode } = flags;
  const { leases } = await connect(flags, { label: flags.label ?? `${hostname()}:${process.pid}` });

  const signals = new SignalForwarder();
  let lease: Lease & LeaseInternals;
  try {
    lease = (await leases.acquire(name, { ttl, wait, maxHold, signal: signals.waiting.signal })) as typeof lease;
  } catch (error) {
    if (signals.received) return exitAs({ signal: signals.received });
    if (!(error instanceof LeaseError) || error.code !== "BUSY" || busyExitCode === undefined) throw error;
    // Quiet, or cron would mail about each turn that another machine took.
    if (flags.json) printNotice(true, error.message, { event: "busy", holder: error.holder });
    return busyExitCode;
  }
  if (signals.received) {
    // The core warns of a release that fails, and with nothing run a lost lease does no harm.
    await lease[RELEASE_UNUSED]().catch(() => {});
    return exitAs({ signal: signals.received });
  }
  const { token, previous } = lease;
  if (flags.json) printNotice(true, "Holding the lease.", { event: "acquired", name, token, previous });

  const { result, leaseError } = await runJob(program, lease, signals, {
    ...flags,
    interrupted: () => signals.received !== undefined,
    notice: (message) => printNotice(flags.json, message),
  });
  const exitCode = exitCodeOf(result);
  const kept = await release(lease, exitCode !== 0 || leaseError !== undefined, flags);
  if (flags.json) printNotice(true, "The command is over.", { event: "ended", exitCode });

  if (leaseError) {
    const why = leaseError.code === "LOST" ? lease[HOW_LOST]() : leaseError.message;
    throw new LeaseError(leaseError.code, `The command was stopped. ${why}`);
  }
  if (!kept) {
    const taken = `the lease ${quote(name)} was revoked or taken over before its release`;
    throw new LeaseError("LOST", `The command ended with ${exitCode}, but ${taken}. Check its work.`);
  }
  if ("error" in result) {
    const why = exitCode === EXIT.notFound ? "was not found" : `cannot be run (${result.error.code})`;
    const advice = program[0]?.includes(" ") ? " For a line of shell, write: -- sh -c 'LINE'" : "";
    printNotice(flags.json, `The command ${quote(program[0] ?? "")} ${why}.${advice}`);
  }
  return exitAs(result);
}

export const run = new Command("run")
  .description(
    "Run a command while holding a lease. The command gets LEASE_TOKEN, LEASE_NAME and LEASE_PREVIOUS. Signals and " +
      "the exit code are passed on. If the lease is lost or cannot be renewed, the command and all that it started " +
      "get SIGTERM, then SIGKILL.",
  )
  .usage("[options] <NAME> -- <COMMAND...>")
  .arguments("<NAME> <COMMAND...>")
  .addOption(durationOption("--ttl <TIME>", "How long the lease outlasts a crash.").default(30_000, "30s"))
  .addOption(durationOption("--wait <TIME>", "How long to wait if busy, or forever.", { allowForever: true }))
  .addOption(durationOption("-w <SECONDS>", "--wait, as flock spells it.", { allowBare: true }).conflicts("wait"))
  .addOption(new Option("-n, --nonblock", "Do not wait, as in flock. This is the default.").conflicts(["wait", "w"]))
  .addOption(durationOption("--max-hold <TIME>", "Stop renewing after this long, and so stop the command."))
  .addOption(durationOption("--grace <TIME>", "The most time between SIGTERM and SIGKILL.").default(5000, "5s"))
  .addOption(new Option("--orphans <ACTION>", "For processes left behind.").choices(ORPHAN_ACTIONS).default("wait"))
  .option("--label <TEXT>", "What others see as the holder. Default: HOST:PID.")
  .addOption(integerOption("-E, --busy-exit-code <N>", `The exit code if busy. Default: ${EXIT.busy}.`, 0, 255))
  .addHelpText("after", exitCodeHelp({ except: EXIT.no }))
  .action(async (name: string, program: string[], flags: RunFlags) => {
    process.exitCode = await runUnderLease(name, program, flags);
  });
