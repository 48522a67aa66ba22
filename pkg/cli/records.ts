// revoke and forget.
import type { Kind } from "bucket-lease";
import { Command } from "commander";
import { connect, type SharedFlags } from "./connection.js";
import { EXIT } from "./exit.js";
import { kindOption, kindOrLockOption, otherKindHint } from "./kinds.js";
import { integerOption } from "./options.js";
import { print, printJson, quote } from "./output.js";

interface RecordFlags extends SharedFlags {
  kind: Kind;
}

export const revoke = new Command("revoke")
  .description(
    "Free a lease, and fence its holder or all its readers. Writes through the lease fail from now on, but each keeps " +
      "running until its next renewal. If there was nothing to revoke, the exit code is 1.",
  )
  .argument("<NAME>")
  .addOption(kindOrLockOption())
  .addOption(integerOption("--token <N>", "Only if the holder still has this token.", 0, Number.MAX_SAFE_INTEGER))
  .option("--abandon-commit", "Also give up a commit that cannot be published. What is published stays.")
  .action(async (name: string, flags: RecordFlags & { token?: number; abandonCommit?: true }) => {
    const { kind, token, abandonCommit = false } = flags;
    const { leases } = await connect(flags, { label: "revoke" });
    const revoked = await leases.revoke(name, { kind, token, abandonCommit });
    const withToken = token === undefined ? "" : ` with the token ${token}`;
    if (flags.json) printJson({ name, kind, revoked });
    else if (revoked) print(`Revoked ${quote(name)}.`);
    else print(`Nothing to revoke: nobody holds ${quote(name)}${withToken}.${await otherKindHint(leases, name, kind)}`);
    if (!revoked) process.exitCode = EXIT.no;
  });

export const forget = new Command("forget")
  .description(
    "Let a once key, an abandoned job or a replaced schedule run again. A once key's stored result is dropped. A " +
      "job that is running is refused: revoke it first. If there was nothing to forget, the exit code is 1.",
  )
  .argument("<KEY>")
  .addOption(kindOption("once"))
  .option("--steps", "Also drop an unfinished job's steps and progress, so that it starts over.")
  .action(async (name: string, flags: RecordFlags & { steps?: true }) => {
    const { kind, steps } = flags;
    const { leases } = await connect(flags);
    const forgotten = await leases.forget(name, { kind, steps });
    if (flags.json) printJson({ name, kind, forgotten });
    else if (forgotten) print(`Forgot ${quote(name)}. It can run again.`);
    else {
      const hint = (await leases.inspect(name, { kind })) ? "" : await otherKindHint(leases, name, kind);
      const period = kind === "every" || hint.includes("every") ? " To repeat a period, use run --force." : "";
      print(`Nothing to forget: ${quote(name)} has no result or abandoned run.${period}${hint}`);
    }
    if (!forgotten) process.exitCode = EXIT.no;
  });
