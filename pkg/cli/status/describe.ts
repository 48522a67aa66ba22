// One record, for people to read.
import type { Kind } from "bucket-lease";
import { toJson } from "../exact.js";
import { quote, table } from "../output.js";
import type { Caller, Status } from "./callers.js";

const MAX_JSON_CHARS = 1000;

/** `toJSON` gives null for a stored time that is out of range. */
export const toSecond = (time: Date | undefined): string => time?.toJSON()?.replace(/\.\d+/, "") ?? "-";

export function roughly(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)}m` : `${Math.round(seconds / 3600)}h`;
}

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
    .map(({ outcome, attempt, startedAt, endedAt, exitCode, periodStart }) => [
      outcome,
      `${attempt}`,
      toSecond(startedAt),
      toSecond(endedAt),
      `${exitCode ?? "-"}`,
      periodStart ? toSecond(periodStart) : "",
    ]);
  const period = runs.some(({ periodStart }) => periodStart) ? "PERIOD" : "";
  return table([["OUTCOME", "ATTEMPT", "STARTED", "ENDED", "EXIT", period], ...rows]);
}

export const labelled = (label: string, lines: string[]) => lines.map((line, at) => [at ? "" : label, line]);

export const callerLines = (callers: Caller[] = []): string[] =>
  table(callers.map(({ label, mode, since }) => [quote(label), mode, `since ${toSecond(since)}`]));

/** `kind` is for a record that was found without being named. */
export function describe(record: Status, kind?: Kind): string[] {
  const { holder, readers, waiters, history } = record;
  const facts = Object.entries({
    name: quote(record.name),
    kind,
    state: record.state,
    token: `${record.token}`,
    holder: holder && quote(holder.label),
    since: holder?.acquiredAt.toJSON(),
    left: record.state === "held" && timeLeft(record),
    info: truncatedJson(holder?.info),
    value: truncatedJson(record.value),
    ends: record.valueExpiresAt && toSecond(record.valueExpiresAt),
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
