// One record, for people to read.
import type { Kind } from "bucket-lease";
import { toJson } from "../exact.js";
import { isCron } from "../kinds.js";
import { quote, table } from "../output.js";
import type { Caller, Status } from "./callers.js";
import { errorText, type Problem } from "./problem.js";
import { roughly, toSecond } from "./times.js";

const MAX_JSON_CHARS = 1000;

export function timeLeft({ state, holder }: Status): string {
  if (state !== "held") return "-";
  return typeof holder?.remainingMs === "number" ? roughly(holder.remainingMs) : "unknown";
}

function truncatedJson(value: unknown): string | undefined {
  const text: string | undefined = toJson(value);
  return text && text.length > MAX_JSON_CHARS ? `${text.slice(0, MAX_JSON_CHARS)}… (--json shows all)` : text;
}

/** Newest first, like the history. */
function runLines({ runs }: Status): string[] {
  if (runs.length === 0) return [];
  const rows = runs
    .toReversed()
    .map((run) => [
      run.outcome,
      `${run.attempt}`,
      toSecond(run.startedAt),
      toSecond(run.endedAt),
      `${run.exitCode ?? "-"}`,
      run.periodStart ? toSecond(run.periodStart) : "",
      quote(run.label || "-"),
      errorText(run),
    ]);
  const period = runs.some(({ periodStart }) => periodStart) ? "PERIOD" : "";
  const error = runs.some(({ error }) => error) ? "ERROR" : "";
  return table([["OUTCOME", "ATTEMPT", "STARTED", "ENDED", "EXIT", period, "RUNNER", error], ...rows]);
}

function scheduleLine({ schedule }: Status): string | undefined {
  return (
    schedule &&
    (isCron(schedule) ? `${quote(schedule.text)} in ${quote(schedule.timeZone ?? "UTC")}` : `every ${schedule.text}`)
  );
}

export const labelled = (label: string, lines: string[]) => lines.map((line, at) => [at ? "" : label, line]);

export const callerLines = (callers: Caller[] = []): string[] =>
  table(callers.map(({ label, mode, since }) => [quote(label), mode, `since ${toSecond(since)}`]));

/** `kind` is for a record that was found without being named. */
export function describe(record: Status, kind?: Kind, problem?: Problem): string[] {
  const { holder, readers, waiters, history } = record;
  const facts = Object.entries({
    name: quote(record.name),
    kind,
    problem: problem?.message,
    "to mend": problem?.command,
    state: record.state,
    token: `${record.token}`,
    holder: holder && quote(holder.label),
    since: holder?.acquiredAt.toJSON(),
    left: record.state === "held" && timeLeft(record),
    info: truncatedJson(holder?.info),
    value: truncatedJson(record.value),
    ends: record.valueExpiresAt && toSecond(record.valueExpiresAt),
    input: truncatedJson(record.input),
    steps: truncatedJson(record.steps),
    schedule: scheduleLine(record),
    next: record.schedule && toSecond(record.schedule.next),
    commit: record.publishing && "may not be fully published; the next holder finishes it",
  }).filter((fact): fact is [string, string] => Boolean(fact[1]));
  return table([
    ...facts,
    ...labelled("readers", callerLines(readers)),
    ...labelled("waiting", callerLines(waiters)),
    ...labelled("runs", runLines(record)),
    ...labelled("history", table(history.toReversed().map(({ token, end, label }) => [`${token}`, end, quote(label)]))),
  ]);
}
