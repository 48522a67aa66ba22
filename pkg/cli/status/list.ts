// Many records, one to a line.
import type { Kind, Leases } from "bucket-lease";
import { toJson } from "../exact.js";
import { print, quote, table } from "../output.js";
import { asLock, findCallers, type Status, toStatus } from "./callers.js";
import { timeLeft, toSecond } from "./describe.js";

function lastRun({ runs }: Status): string {
  const last = runs.at(-1);
  return last ? `${last.outcome} ${toSecond(last.endedAt ?? last.startedAt)}` : "-";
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
    // Printed as they come, since each may hold a large value.
    let opening = "[";
    for await (const record of records) {
      const status = toStatus(record, callersOf(record.name));
      print(`${opening}${toJson(kind === "lock" ? asLock(status) : status)}`);
      opening = ",";
    }
    return print(opening === "[" ? "[]" : "]");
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
