// status, revoke and forget.
import type { Kind, LeaseStatus, Leases } from "bucket-lease";
import { Command, Option } from "commander";
import { connect, type SharedFlags } from "./connection.js";
import { exactly, toJson } from "./exact.js";
import { EXIT, usageError } from "./exit.js";
import { integerOption } from "./options.js";
import { print, printJson, quote, table } from "./output.js";

const KINDS = ["lease", "once", "every"] as const;
const MAX_JSON_CHARS = 1000;

interface RecordFlags extends SharedFlags {
  kind: Kind;
}

const kindOption = (byDefault: Kind) =>
  new Option("--kind <KIND>", "The kind of record.").choices(KINDS).default(byDefault);

function timeLeft({ state, holder }: LeaseStatus): string {
  if (state !== "held") return "-";
  if (typeof holder?.remainingMs !== "number") return "unknown";
  const seconds = Math.ceil(holder.remainingMs / 1000);
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)}m` : `${Math.round(seconds / 3600)}h`;
}

function truncatedJson(value: unknown): string | undefined {
  const text: string | undefined = toJson(value);
  return text && text.length > MAX_JSON_CHARS ? `${text.slice(0, MAX_JSON_CHARS)}… (--json shows all)` : text;
}

function describe(record: LeaseStatus): string[] {
  const { holder } = record;
  const facts = Object.entries({
    name: quote(record.name),
    state: record.state,
    token: `${record.token}`,
    holder: holder && quote(holder.label),
    since: holder?.acquiredAt.toJSON(),
    left: record.state === "held" && timeLeft(record),
    info: truncatedJson(holder?.info),
    value: truncatedJson(record.value),
    commit: record.publishing && "may not be fully published; the next holder finishes it",
  }).filter((fact): fact is [string, string] => Boolean(fact[1]));
  const history = table(record.history.toReversed().map(({ token, end, label }) => [`${token}`, end, quote(label)]));
  return table([...facts, ...history.map((line, at) => [at ? "" : "history", line])]);
}

/** Suggests the kind that has a record of this name, if one does. */
async function otherKindHint(leases: Leases, name: string, kind: Kind): Promise<string> {
  for (const other of KINDS.filter((each) => each !== kind)) {
    if (await leases.inspect(name, { kind: other }).catch(() => null)) return ` Did you mean --kind ${other}?`;
  }
  return "";
}

async function listAll(records: AsyncIterable<LeaseStatus>, json: boolean | undefined, none: string): Promise<void> {
  if (json) {
    // Printed as they come, since each may hold a large value.
    let opening = "[";
    for await (const record of records) {
      print(`${opening}${toJson(exactly(record))}`);
      opening = ",";
    }
    return print(opening === "[" ? "[]" : "]");
  }
  const rows = [["NAME", "STATE", "TOKEN", "LEFT", "HOLDER"]];
  for await (const record of records) {
    const { name, state, token, holder } = record;
    rows.push([quote(name), state, `${token}`, timeLeft(record), holder ? quote(holder.label) : "-"]);
  }
  for (const line of rows.length > 1 ? table(rows) : [none]) print(line);
}

export const status = new Command("status")
  .description("Show one lease, or list them all. It only reads. With a NAME that has no record, the exit code is 1.")
  .argument("[NAME]")
  .addOption(kindOption("lease"))
  .option("--starts-with <TEXT>", "List only the names that start with this.")
  .action(async (name: string | undefined, flags: RecordFlags & { startsWith?: string }) => {
    const { kind, startsWith } = flags;
    if (name !== undefined && startsWith !== undefined) throw usageError("Give a NAME or --starts-with, not both.");
    const { leases, bucket, prefix } = await connect(flags);
    const place = quote(`${bucket}/${prefix}`);
    if (name === undefined) {
      return listAll(leases.list({ kind, startsWith }), flags.json, `No ${kind} records found in ${place}.`);
    }
    const record = await leases.inspect(name, { kind });
    if (flags.json) printJson(record && exactly(record));
    else if (record) print(...describe(exactly(record)));
    else print(`There is no ${kind} record ${quote(name)} in ${place}.${await otherKindHint(leases, name, kind)}`);
    if (!record) process.exitCode = EXIT.no;
  });

export const revoke = new Command("revoke")
  .description(
    "Free a lease, and fence its holder. Its writes through the lease fail from now on, but it keeps running until " +
      "its next renewal. If there was nothing to revoke, the exit code is 1.",
  )
  .argument("<NAME>")
  .addOption(kindOption("lease"))
  .addOption(integerOption("--token <N>", "Only if the holder still has this token.", 0, Number.MAX_SAFE_INTEGER))
  .option("--abandon-commit", "Also give up a commit that cannot be published. What is published stays.")
  .action(async (name: string, flags: RecordFlags & { token?: number; abandonCommit?: true }) => {
    const { kind, token, abandonCommit = false } = flags;
    const { leases } = await connect(flags);
    const revoked = await leases.revoke(name, { kind, token, abandonCommit });
    const withToken = token === undefined ? "" : ` with the token ${token}`;
    if (flags.json) printJson({ name, kind, revoked });
    else if (revoked) print(`Revoked ${quote(name)}.`);
    else print(`Nothing to revoke: nobody holds ${quote(name)}${withToken}.${await otherKindHint(leases, name, kind)}`);
    if (!revoked) process.exitCode = EXIT.no;
  });

export const forget = new Command("forget")
  .description(
    "Let a once key, or an abandoned job, run again. A once key's stored result is dropped. A job that is running " +
      "is refused: revoke it first. If there was nothing to forget, the exit code is 1.",
  )
  .argument("<KEY>")
  .addOption(kindOption("once"))
  .action(async (name: string, flags: RecordFlags) => {
    const { kind } = flags;
    const { leases } = await connect(flags);
    const forgotten = await leases.forget(name, { kind });
    if (flags.json) printJson({ name, kind, forgotten });
    else if (forgotten) print(`Forgot ${quote(name)}. It can run again.`);
    else
      print(
        `Nothing to forget: ${quote(name)} has no result or abandoned run.${await otherKindHint(leases, name, kind)}`,
      );
    if (!forgotten) process.exitCode = EXIT.no;
  });
