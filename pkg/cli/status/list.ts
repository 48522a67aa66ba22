// Many records, one to a line.
import type { Kind, LeaseStatus, Leases } from "bucket-lease";
import { toJson } from "../exact.js";
import { print, quote, table } from "../output.js";
import { asLock, findCallers, type Status, toStatus } from "./callers.js";
import { timeLeft } from "./describe.js";
import { errorText } from "./problem.js";
import { toSecond } from "./times.js";

function lastRun({ runs }: Status): string {
  const last = runs.at(-1);
  return last ? `${last.outcome} ${toSecond(last.endedAt ?? last.startedAt)}` : "-";
}

/** As a JSON array. They are printed as they come, since each may hold a large value. */
async function printEach(records: AsyncIterable<LeaseStatus>, show: (record: LeaseStatus) => unknown): Promise<void> {
  let opening = "[";
  for await (const record of records) {
    print(`${opening}${toJson(show(record))}`);
    opening = ",";
  }
  print(opening === "[" ? "[]" : "]");
}

export async function listUnfinished(
  leases: Leases,
  { startsWith, json }: { startsWith?: string; json?: true },
  none: string,
) {
  const jobs = leases.unfinished({ startsWith });
  const kindOf = (job: LeaseStatus) => ("input" in job ? "once" : "lease");
  if (json) return printEach(jobs, (job) => ({ ...toStatus(job, {}), kind: kindOf(job) }));
  const rows = [["NAME", "KIND", "ATTEMPTS", "LAST RUN", "MAY RUN", "ERROR"]];
  for await (const job of jobs) {
    const last = job.runs.at(-1);
    const mayRun = job.abandoned ? "after forget" : job.retryAt ? toSecond(job.retryAt) : "now";
    rows.push([
      quote(job.name),
      kindOf(job),
      `${last?.attempt ?? 0}`,
      lastRun(job),
      mayRun,
      last ? errorText(last) : "",
    ]);
  }
  for (const line of rows.length > 1 ? table(rows) : [none]) print(line);
}

export async function listAll(
  leases: Leases,
  { kind, startsWith, json }: { kind: Kind; startsWith?: string; json?: true },
  none: string,
): Promise<void> {
  const isTask = kind === "once" || kind === "every";
  const callersOf = isTask ? () => ({}) : await findCallers(leases, startsWith ?? "", true);
  const records = leases.list({ kind, startsWith });
  if (json) {
    return printEach(records, (record) => {
      const status = toStatus(record, callersOf(record.name));
      return kind === "lock" ? asLock(status) : status;
    });
  }
  const rows = [["NAME", "STATE", "TOKEN", "LEFT", "HOLDER", isTask ? "LAST RUN" : ""]];
  for await (const record of records) {
    const status = toStatus(record, callersOf(record.name));
    const { name, state, token, holder, readers = [] } = status;
    rows.push([
      quote(name),
      state,
      `${token}`,
      timeLeft(status),
      state === "shared" ? `${readers.length} reading` : quote(holder?.label ?? "-"),
      isTask ? lastRun(status) : "",
    ]);
  }
  for (const line of rows.length > 1 ? table(rows) : [none]) print(line);
}
