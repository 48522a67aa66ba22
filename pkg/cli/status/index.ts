// `status`: its flags, and finding the record that is meant.
import type { Kind, Leases } from "bucket-lease";
import { Command, Option } from "commander";
import { connect, type SharedFlags } from "../connection.js";
import { EXIT, usageError } from "../exit.js";
import { findRecords, kindOrLockOption, otherKindHint, otherKinds } from "../kinds.js";
import { durationOption } from "../options.js";
import { print, printJson, printNotice, quote, table } from "../output.js";
import { warnIfMissing } from "../sqlite.js";
import { asLock, findCallers, toStatus } from "./callers.js";
import { callerLines, describe, labelled } from "./describe.js";
import { listAll, listUnfinished } from "./list.js";
import { problemOf } from "./problem.js";
import { checkSuccess } from "./success.js";

interface StatusFlags extends SharedFlags {
  kind: Kind;
  startsWith?: string;
  succeededWithin?: number;
  unfinished?: true;
}

const JOB_KINDS: Kind[] = ["once", "every"];

/** Whether there was a record to show. */
async function showOne(leases: Leases, name: string, flags: StatusFlags, kindGiven: boolean, place: string) {
  const { kind, json } = flags;
  const named = await leases.inspect(name, { kind });
  const [seeksJobs, needsHint] = [!kindGiven && !(named && json), !named && !json];
  const others = await findRecords(leases, name, needsHint ? otherKinds(kind) : seeksJobs ? JOB_KINDS : []);
  const jobs = seeksJobs ? others.filter((other) => JOB_KINDS.includes(other.kind)) : [];
  const only = !named && jobs.length === 1 ? jobs[0] : undefined;
  const record = named ?? only?.record ?? null;
  const choices = jobs.map((job) => `--kind ${job.kind}`).join(" or ");

  const hasCallers = !JOB_KINDS.includes(kind) && !only && (named || !json);
  const callers = hasCallers ? (await findCallers(leases, name))(name) : {};
  const status = record && toStatus(record, callers);

  const problem = status ? problemOf(status, only?.kind ?? (kind === "lock" ? "lease" : kind), flags) : undefined;

  if (json) printJson(status && (kind === "lock" ? asLock(status) : { ...status, kind: only?.kind, problem }));
  else if (status) print(...describe(status, only?.kind, problem));
  else {
    const hint = choices ? ` Did you mean ${choices}?` : await otherKindHint(leases, name, kind, others);
    print(`There is no ${kind} record ${quote(name)} in ${place}.${hint}`);
    print(...table(labelled("waiting", callerLines(callers.waiters))));
  }
  if (named && choices) printNotice(false, `This is the lease. For the job of the same name, add ${choices}.`);
  return record !== null;
}

export const status = new Command("status")
  .description(
    "Show one lease or job, or list the leases, or with --kind the jobs. One lease is shown with its readers, and those who wait " +
      "in its queue. With a NAME that has no record, the exit code is 1. A job is found without --kind, unless a lease " +
      "or another job has its name. If something is wrong with it, this says what, and gives the command that mends it.",
  )
  .addHelpText(
    "after",
    `
--json gives what the library's inspect does, or an array of them. A lease also has readers and
waiters, and the state shared while readers hold it. A job that needs attention has a problem.
With --kind lock it gives { name, kind, state, token, writer, readers, waiters, history }, where
state is exclusive, shared, expired or free. With --succeeded-within, which goes by this machine's
clock and the runner's, it gives { name, kind, ok, succeededAt, message }.`,
  )
  .argument("[NAME]")
  .addOption(kindOrLockOption())
  .option("--starts-with <TEXT>", "List only the names that start with this.")
  .addOption(new Option("--unfinished", "List the jobs that are owed, and that nobody is running.").conflicts("kind"))
  .addOption(durationOption("--succeeded-within <TIME>", "Exit with 1 unless the job has succeeded this recently."))
  .action(async (name: string | undefined, flags: StatusFlags, command: Command) => {
    const { kind, startsWith, succeededWithin, json } = flags;
    if (name !== undefined && startsWith !== undefined) throw usageError("Give a NAME or --starts-with, not both.");
    if (name === undefined && succeededWithin !== undefined) throw usageError("--succeeded-within needs a NAME.");
    if (name !== undefined && flags.unfinished) throw usageError("--unfinished takes no NAME. Use --starts-with.");
    const { leases, scheme, bucket, prefix } = await connect(flags);
    if (scheme === "sqlite") warnIfMissing(bucket, json);
    const place = scheme === "sqlite" ? `${quote(bucket)}, under ${quote(prefix)}` : quote(`${bucket}/${prefix}`);
    if (flags.unfinished) return listUnfinished(leases, flags, `No unfinished jobs found in ${place}.`);
    if (name === undefined) {
      const hint = kind === "lease" ? " For jobs, add --kind every or once." : "";
      return listAll(leases, flags, `No ${kind} records found in ${place}.${hint}`);
    }
    const kindGiven = command.getOptionValueSource("kind") === "cli";
    if (succeededWithin === undefined) {
      if (!(await showOne(leases, name, flags, kindGiven, place))) process.exitCode = EXIT.no;
      return;
    }
    const check = await checkSuccess(leases, name, kindGiven ? kind : undefined, succeededWithin);
    if (json) printJson(check);
    else print(check.message);
    if (!check.ok) process.exitCode = EXIT.no;
  });
