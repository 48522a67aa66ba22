// `run`: its flags, and which way of running they ask for.
import { hostname } from "node:os";
import { isatty } from "node:tty";
import { Command, Option } from "commander";
import { connect } from "../connection.js";
import { EXIT, exitCodeHelp, usageError } from "../exit.js";
import { durationOption, integerOption, parseJsonArgument, parseTime } from "../options.js";
import { printNotice, quote } from "../output.js";
import { refuseLeftoversInName } from "../variables.js";
import { isUnderNohup } from "./inherited.js";
import { isPeriodic, type RunFlags } from "./invocation.js";
import { runUnderLease } from "./lease.js";
import { SignalForwarder } from "./signals.js";
import { ORPHAN_ACTIONS } from "./supervise.js";
import { runAsTask } from "./task.js";

const RULES = ["rerun", "fail"];
const CALENDAR_ADVICE = " Months, years and times of day need --cron: monthly is --cron '0 0 1 * *'.";
const BUSY_HELP = `The exit code if busy. Default: ${EXIT.busy}, or 0 for a period with no --wait or --force. With this flag, being busy prints nothing.`;
const DETAILS_HELP = `
No shell is involved. The command inherits open descriptors, though npx closes them first, and
except on Linux only those of regular files. LEASE_PREVIOUS is none, released, failed, expired or
revoked. With --json, the events queued, acquired and ended go to standard error, and so does the
reason for skipping a job.

--once, --every, --cron and --coalesce make the command a job, which cannot be --fair, --shared or
--exclusive. The first three have records of their own, and do not wait for a plain run of the name.
A job that is done already exits with 0 and prints nothing. If its success cannot be recorded, the
exit code is that of the store's error. --timeout is for the store, and is not flock's.

Signals:
  SIGINT, SIGTERM and SIGQUIT go to the command and all that it started, and the lease is held until
  they are gone. The run then counts as failed, and a job that exits with 0 gives 128 + N. SIGHUP
  does the same if output goes to a terminal, and is otherwise ignored. SIGUSR1 and SIGUSR2 go to
  the command. In a terminal's foreground, Ctrl-C and Ctrl-\\ reach the command directly and are not
  sent again, so stop it from elsewhere with SIGTERM. A SIGHUP that is sent straight to the command
  is ignored only if run can tell that it is under nohup. If run is killed outright, so is the
  command's process group, or at a terminal the command alone.

Losing the lease:
  If renewals fail, SIGTERM goes out --grace before the lease ends, or a quarter of the ttl if that
  is less, and SIGKILL by its end. A lease that was revoked or taken is noticed at the next renewal,
  up to a third of the ttl later, or at the release. All of these exit with 114. A release that
  cannot reach the store is only a warning. Processes are found by group, by ancestry and, on Linux,
  by an inherited variable, and one that escapes all three is missed. Windows has no grace.`;
const TASK_FLAGS = ["once", "every", "cron", "coalesce", "force"];
const JOB_RULES = ["afterCrash", "afterError", "maxAttempts", "cooldown"] as const;

const isTask = (flags: RunFlags) => isPeriodic(flags) || flags.once === true || flags.coalesce === true;

function announcePlace(name: string, flags: RunFlags, ahead: number): void {
  // Quiet elsewhere, or cron would mail about each wait.
  if (!flags.json && !isatty(2)) return;
  const place = ahead === 0 ? "next in the queue" : `${ahead} ahead in the queue`;
  printNotice(flags.json, `Waiting for the lease ${quote(name)}: ${place}.`, { event: "queued", name, ahead });
}

/** A flag that did nothing would promise what is not kept. */
function refuseIdleFlags(flags: RunFlags): void {
  if (flags.timeZone !== undefined && flags.cron === undefined) {
    throw usageError("--time-zone needs --cron. For each local midnight, write --cron '0 0 * * *'.");
  }
  if (flags.catchUp !== undefined && !isPeriodic(flags)) throw usageError("--catch-up needs --every or --cron.");
  if (flags.at !== undefined && !isPeriodic(flags)) throw usageError("--at needs --force, --every or --cron.");
  if (flags.input && !flags.once) throw usageError("--input needs --once.");
  if (flags.maxCooldown !== undefined && !flags.cooldown) throw usageError("--max-cooldown needs --cooldown.");
  const rule = JOB_RULES.find((name) => flags[name] !== undefined);
  if (rule && !isTask(flags)) {
    const flag = rule.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
    throw usageError(`--${flag} needs --once, --every or --cron. It also goes with --coalesce.`);
  }
}

export const run = new Command("run")
  .description(
    "Run a command while holding a lease. The command gets LEASE_TOKEN, LEASE_NAME and LEASE_PREVIOUS. Signals and " +
      "the exit code are passed on. If the lease is lost or cannot be renewed, the command and all that it started " +
      "get SIGTERM, then SIGKILL. With --once, --every or --cron, a command that has exited with 0 is not run again " +
      "for that name or period, and it also gets LEASE_ATTEMPT and, for a period, LEASE_PERIOD_START.",
  )
  .usage("[options] <NAME> -- <COMMAND...>")
  .arguments("<NAME> <COMMAND...>")
  .addOption(new Option("--fair", "Wait in the order asked. Runs without it can still go first.").conflicts(TASK_FLAGS))
  .addOption(
    new Option("-s, --shared", "Share it with other readers. The command gets only LEASE_NAME.").conflicts(TASK_FLAGS),
  )
  .addOption(
    new Option("-x, --exclusive", "Hold it alone, as with no flag, and wait in order.").conflicts([
      "shared",
      ...TASK_FLAGS,
    ]),
  )
  .addOption(new Option("--once", "Run until it has succeeded once.").conflicts(["every", "cron", "force"]))
  .addOption(
    new Option("--input <JSON>", "With --once: stored until it succeeds, for status --unfinished.").argParser(
      (text) => ({ json: parseJsonArgument("--input", text) }),
    ),
  )
  .addOption(
    new Option("--coalesce", "If it is running, have it run once more afterwards, and exit.").conflicts([
      "once",
      "every",
      "cron",
      "force",
      "wait",
      "w",
    ]),
  )
  .addOption(durationOption("--every <TIME>", "Once in each period, counted in UTC.", { advice: CALENDAR_ADVICE }))
  .addOption(
    new Option("--cron <TEXT>", "Once for the latest time that is due, as in '30 6 * * *'.").conflicts("every"),
  )
  .option("--time-zone <ZONE>", "For --cron, such as America/New_York. Default: UTC.")
  .addOption(
    integerOption("--catch-up <N>", "First run up to N missed or failed periods, oldest first. At most 1000.", 0, 1000),
  )
  .addOption(
    new Option("--force", "Run a period even if it is done. Default schedule: the job's own.").conflicts("catchUp"),
  )
  .addOption(
    new Option("--at <TIME>", "The period of this time, as in 2026-03-01T05:00Z. Default: now.").argParser((text) =>
      parseTime("--at", text),
    ),
  )
  .addOption(
    new Option(
      "--after-crash <RULE>",
      "With fail, no run follows one that never ended, until forget. Default: as --after-error.",
    ).choices(RULES),
  )
  .addOption(
    new Option(
      "--after-error <RULE>",
      "With fail, if this run fails, no other follows until forget. Default: rerun.",
    ).choices(RULES),
  )
  .addOption(integerOption("--max-attempts <N>", "After N failures or crashes, no run until forget.", 1, 1_000_000))
  .addOption(durationOption("--cooldown <TIME>", "If this run fails, no other for this long."))
  .addOption(durationOption("--max-cooldown <TIME>", "Double --cooldown with each failure, up to this."))
  .addOption(durationOption("--ttl <TIME>", "How long the lease outlasts a crash.").default(30_000, "30s"))
  .addOption(
    durationOption("--wait <TIME>", "How long to wait if busy, or forever. Default: 0.", { allowForever: true }),
  )
  .addOption(durationOption("-w <SECONDS>", "--wait, as flock spells it.", { allowBare: true }).conflicts("wait"))
  .addOption(new Option("-n, --nonblock", "Do not wait, as in flock. This is the default.").conflicts(["wait", "w"]))
  .addOption(durationOption("--max-hold <TIME>", "Stop renewing after this long, and so stop the command."))
  .addOption(durationOption("--grace <TIME>", "The most time between SIGTERM and SIGKILL.").default(5000, "5s"))
  .addOption(
    new Option("--orphans <ACTION>", "For processes that outlive the command. Use leave for a daemon.")
      .choices(ORPHAN_ACTIONS)
      .default("wait"),
  )
  .option("--label <TEXT>", "What others see as the holder. Default: HOST:PID.")
  .addOption(integerOption("-E, --busy-exit-code <N>", BUSY_HELP, 0, 255))
  .addHelpText("after", DETAILS_HELP)
  .addHelpText("after", exitCodeHelp({ except: EXIT.no }))
  .action(async (name: string, program: string[], given: RunFlags & { w?: number }) => {
    const flags = { ...given, wait: given.wait ?? given.w };
    refuseLeftoversInName(name);
    refuseIdleFlags(flags);
    // nohup may have left no other mark than this, and a SIGHUP to flock does not reach its command either.
    const ignoresHangUp = !isatty(1) && !isatty(2);
    if (ignoresHangUp) process.on("SIGHUP", () => {});
    const { leases } = await connect(flags, {
      label: flags.label ?? `${hostname()}:${process.pid}`,
      onQueued: (ahead) => announcePlace(name, flags, ahead),
    });
    const invocation = {
      name,
      program,
      flags,
      leases,
      nohup: isUnderNohup(),
      signals: new SignalForwarder(ignoresHangUp),
    };
    process.exitCode = await (isTask(flags) ? runAsTask(invocation) : runUnderLease(invocation));
  });
