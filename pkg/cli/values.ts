// set and take.
import type { Leases } from "bucket-lease";
import { Command } from "commander";
import { AS_TEXT, type TakeInternals } from "../base/internal.js";
import { connect, type SharedFlags } from "./connection.js";
import { parseExactly, toJson } from "./exact.js";
import { EXIT, usageError } from "./exit.js";
import { durationOption, parseJsonArgument } from "./options.js";
import { print, printJson, printNotice, quote } from "./output.js";
import { refuseLeftoversInName } from "./variables.js";

interface ValueFlags extends SharedFlags {
  wait: number;
}

const waitOption = () =>
  durationOption("--wait <TIME>", "How long to wait for a holder, or forever.", { allowForever: true }).default(
    10_000,
    "10s",
  );

export const set = new Command("set")
  .description(
    "Store a lease's value, without holding the lease. A value with no --keep has the end that the last one had. " +
      "--json gives { name, set }.",
  )
  .argument("<NAME>")
  .argument("<JSON>")
  .addOption(durationOption("--keep <TIME>", "The value is gone this long from now."))
  .option("--no-extend", "With --keep, a value that already has an end keeps it.")
  .addOption(waitOption())
  .action(async (name: string, text: string, flags: ValueFlags & { keep?: number; extend: boolean }) => {
    const { wait, keep, extend } = flags;
    if (!extend && keep === undefined) throw usageError("--no-extend needs --keep.");
    refuseLeftoversInName(name);
    const value = parseJsonArgument("The value", text);
    const { leases } = await connect(flags, { label: "set" });
    await leases.update(name, { wait, keep, extend }, () => value);
    if (flags.json) printJson({ name, set: true });
    else print(`Set ${quote(name)}.`);
  });

export const take = new Command("take")
  .description(
    "Remove a lease's value, and print it as JSON. Of any number of callers, one gets it. If there was no value, the " +
      "exit code is 1. --json gives { name, taken, value }.",
  )
  .argument("<NAME>")
  .addOption(waitOption())
  .action(async (name: string, flags: ValueFlags) => {
    const { leases } = await connect(flags, { label: "take" });
    const options: Parameters<Leases["take"]>[1] & TakeInternals = { wait: flags.wait, [AS_TEXT]: true };
    const value = parseExactly(await leases.take<string>(name, options));
    const taken = value !== undefined;
    if (flags.json) printJson({ name, taken, value });
    else if (taken) print(toJson(value));
    // Not on standard output, where a script would take it for the value.
    else printNotice(false, `Nothing to take: ${quote(name)} has no value.`);
    if (!taken) process.exitCode = EXIT.no;
  });
