// erase and sweep.
import type { Kind, Leases } from "bucket-lease";
import { Command } from "commander";
import { ON_PROGRESS, type SweepInternals } from "../base/internal.js";
import { connect, type SharedFlags } from "./connection.js";
import { EXIT } from "./exit.js";
import { anyKindOption } from "./kinds.js";
import { print, printJson, quote, showProgress } from "./output.js";

export const erase = new Command("erase")
  .description(
    "Remove all that was stored under a name. A job that has finished stays finished. A name that is held is refused: " +
      "revoke it first. Old versions in a versioned bucket stay. If there was nothing to erase, the exit code is 1. " +
      "--json gives { name, kind, erased }.",
  )
  .argument("<NAME>")
  .addOption(anyKindOption("Only this kind of record. Default: all."))
  .action(async (name: string, flags: SharedFlags & { kind?: Kind }) => {
    const { kind } = flags;
    const { leases } = await connect(flags, { label: "erase" });
    const erased = await leases.erase(name, { kind });
    if (flags.json) printJson({ name, kind, erased });
    else
      print(erased ? `Erased ${quote(name)}.` : `Nothing to erase: ${quote(name)} holds no ${kind ?? "stored"} data.`);
    if (!erased) process.exitCode = EXIT.no;
  });

export const sweep = new Command("sweep")
  .description(
    "Delete the records that hold nothing and have not been written for an hour. With --retention, also those that " +
      "are older than that. A store that ignores conditions on deletes is refused: see lifecycle. A dry run " +
      "cannot test that, so it may count records that a sweep will refuse. --json gives { seen, deleted, dryRun }.",
  )
  .option("--starts-with <TEXT>", "Only the names that start with this.")
  .option("--dry-run", "Count, and delete nothing.")
  .action(async (flags: SharedFlags & { startsWith?: string; dryRun?: true }) => {
    const { startsWith, dryRun = false, json } = flags;
    const { leases } = await connect(flags);
    const summary = ({ seen, deleted }: Awaited<ReturnType<Leases["sweep"]>>) =>
      `${dryRun ? "Would delete" : "Deleted"} ${deleted} of ${seen} ${seen === 1 ? "record" : "records"}`;
    const options: Parameters<Leases["sweep"]>[0] & SweepInternals = { startsWith, dryRun };
    if (!json) options[ON_PROGRESS] = (soFar) => showProgress(`${summary(soFar)} so far`);
    const swept = await leases.sweep(options);
    showProgress("");
    if (json) printJson({ ...swept, dryRun });
    else print(`${summary(swept)}.`);
  });
