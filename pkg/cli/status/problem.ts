// What is wrong with a job, in a sentence, and the command that mends it.
import type { Kind } from "bucket-lease";
import { DUE, type ScheduleInternals } from "../../base/internal.js";
import type { SharedFlags } from "../connection.js";
import { isCron } from "../kinds.js";
import { quote, shellWord } from "../output.js";
import type { Status } from "./callers.js";
import { toSecond } from "./times.js";

export type Problem = { message: string; command?: string };
type Run = Status["runs"][number];

const PLACE_FLAGS = ["bucket", "prefix", "endpoint", "region", "addressing", "profile"] as const;

/** The flags that led to this record. An endpoint's query or user can be a secret, and is left out. */
function placeOf(flags: SharedFlags): string[] {
  const words = PLACE_FLAGS.flatMap((name) => {
    const value = name === "endpoint" ? flags.endpoint?.replace(/[?#].*|(?<=\/\/)[^/]*@/g, "") : flags[name];
    return value === undefined ? [] : [`--${name}`, value];
  });
  return flags.retention === undefined ? words : [...words, "--retention", `${flags.retention / 1000}s`];
}

export function errorText({ error }: Run): string {
  return error ? quote(`${error.name}${error.code ? ` ${error.code}` : ""}: ${error.message}`) : "";
}

function howItEnded(run: Run): string {
  const who = run.label && ` on ${quote(run.label)}`;
  if (run.outcome === "crashed") return `Attempt ${run.attempt} crashed${who}`;
  return `Attempt ${run.attempt} failed${who}${run.error ? ` with ${errorText(run)}` : ""}`;
}

/** The flags with which `run` is this job. undefined if a command cannot be that: it has no steps, and is no `refresh`. */
function jobFlags({ schedule, steps, runs }: Status, kind: Kind): string[] | undefined {
  if (steps?.length) return;
  if (kind === "once") return ["--once"];
  if (!schedule) return runs.some(({ exitCode }) => typeof exitCode === "number") ? ["--coalesce"] : undefined;
  if (!isCron(schedule)) return ["--every", schedule.text];
  return ["--cron", schedule.text, ...(schedule.timeZone ? ["--time-zone", schedule.timeZone] : [])];
}

export function problemOf(status: Status, kind: Kind, flags: SharedFlags): Problem | undefined {
  const { name, runs, abandoned, retryAt, schedule } = status;
  const command = (verb: string, ...rest: string[]) =>
    ["bucket-lease", verb, name, ...rest, ...placeOf(flags)].map(shellWord).join(" ");
  const asJob = jobFlags(status, kind);
  const runNow = asJob && { command: `${command("run", ...asJob)} -- COMMAND` };
  const last = runs.at(-1);
  const due = schedule?.overdue ? (schedule as ScheduleInternals)[DUE] : undefined;
  const isEarlier = due && last?.periodStart && last.periodStart < due;
  const overdue = due ? `It is overdue since ${toSecond(due)}. ` : "";

  if (last?.outcome === "running") {
    if (!isEarlier) return;
    const message = `${overdue}An earlier period's run on ${quote(last.label)} is still going. If it hangs, end it.`;
    return { message, command: command("revoke", "--kind", kind, "--token", `${status.token}`) };
  }
  const ended = last && last.outcome !== "finished" ? howItEnded(last) : undefined;
  if (abandoned) {
    const message = `${overdue}${ended ?? "A run did not finish"}, and the job is abandoned. Find out what it did, then allow another.`;
    return { message, command: command("forget", "--kind", kind) };
  }
  if (retryAt) {
    const message = `${overdue}${ended}, and the job is cooling down until ${toSecond(retryAt)}. You can end that.`;
    return { message, command: command("forget", "--kind", kind) };
  }
  if (due && (isEarlier || !ended)) {
    return { message: `${overdue}No tick has tried it since: check the scheduler, or run it now.`, ...runNow };
  }
  if (ended && runNow && schedule && !due && last?.periodStart) {
    const again = `${command("run", "--force", "--at", toSecond(last.periodStart))} -- COMMAND`;
    return { message: `${ended}, for the period of ${toSecond(last.periodStart)}.`, command: again };
  }
  const from = runNow ? "" : " from your program";
  if (ended) return { message: `${overdue}${ended}, and nothing has tried again. Call it again${from}.`, ...runNow };
}
