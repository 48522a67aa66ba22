// Has a linearizability checker judge the calls on each lease, by what their callers were told and nothing else.
//
// A "call" report has { record, id, at, kind }, and for a write its `token`. `wrote` is the id of the value that it stores.
// Its "return" has the same `id`, and `saw`, `token` or `refused`. With no return, it may take effect at any later time.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";

const NONE = "-";
const ANY = "?";

function operationsOf(reports, final) {
  const returns = new Map(reports.filter(({ type }) => type === "return").map((report) => [report.id, report]));
  const seen = new Set([final, ...returns.values().map(({ saw }) => saw)]);
  const operations = reports.flatMap((call) => {
    const end = returns.get(call.id);
    if (call.type !== "call" || end?.refused) return [];
    // What nobody saw may as well never have happened, and each such call would double the search.
    if (!end && call.kind !== "take" && !(call.wrote && seen.has(call.wrote))) return [];
    const saw = end && call.kind !== "write" ? (end.saw ?? NONE) : ANY;
    return [{ ...call, ...end, saw, from: call.at, until: end?.at ?? Number.MAX_VALUE }];
  });
  return [...operations, { kind: "read", saw: final ?? NONE, from: Number.MAX_VALUE / 2, until: Number.MAX_VALUE / 2 }];
}

function linesOf(record, operations) {
  const lines = operations.flatMap(({ kind, token = 0, saw, wrote = NONE, from, until }, number) => {
    const line = (side) => [record, number, side, kind, token, saw, wrote].join(" ");
    return [
      { at: from, text: line("call") },
      { at: until, text: line("return") },
    ];
  });
  return lines.sort((one, other) => one.at - other.at).map(({ text }) => text);
}

/** The records whose calls fit no order. `finals` has each record's last body. */
export function unlinearizable({ reports, finals }) {
  const calls = reports.filter(({ type }) => type === "call" || type === "return");
  const lines = [...Map.groupBy(calls, ({ record }) => record)].flatMap(([record, own]) =>
    linesOf(record, operationsOf(own, JSON.parse(finals[record] ?? "{}").value?.id)),
  );
  const args = ["run", "--locked", "--quiet", "--package", "bucket-lease-linearizer"];
  const { status, stdout, stderr, error } = spawnSync("cargo", args, {
    cwd: import.meta.dirname,
    input: lines.join("\n"),
    encoding: "utf8",
  });
  assert.equal(status, 0, error ?? stderr);
  return stdout.split("\n").filter(Boolean);
}

/** Pairs of returns of updates, where the first was given a value and the second was given the first's. */
export function updatesInARow(reports) {
  const updates = reports.filter(({ type, kind, saw }) => type === "return" && kind === "update" && saw);
  const byId = new Map(updates.map((update) => [update.id, update]));
  return updates.filter(({ saw }) => byId.has(saw)).map((second) => [byId.get(second.saw), second]);
}

/** The evidence on one record, altered so that two updates were given the same value. */
export function withLostUpdate({ reports, finals }) {
  const [[first, second]] = updatesInARow(reports);
  const own = reports.filter(({ record }) => record === first.record);
  return { finals, reports: own.map((report) => (report === second ? { ...report, saw: first.saw } : report)) };
}
