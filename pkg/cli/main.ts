// The `bucket-lease` command.
import { LeaseError } from "bucket-lease";
import { exitCodeOf, messageOf } from "./exit.js";
import { printNotice } from "./output.js";
import { runProgram } from "./program.js";

const argv = process.argv.slice(2);
const dashes = argv.includes("--") ? argv.indexOf("--") : argv.length;
const args = argv.slice(0, dashes);

function printError(error: unknown): void {
  const json = args.includes("--json");
  const { code, holder } = error instanceof LeaseError ? error : { code: "UNEXPECTED", holder: undefined };
  // The library's advice is worded for JavaScript.
  const message = messageOf(error)
    .replace(/ A number counts milliseconds.*/, "")
    .replace("maxHold must", "--max-hold must")
    .replace(
      /`(wait|ttl|timeout|keep|retention|abandonCommit)`/g,
      (_, name: string) => `--${name.replace("Commit", "-commit")}`,
    );
  printNotice(json, json ? message : `${code}: ${message}`, { event: "error", code, holder });
  process.exitCode = exitCodeOf(error);
}

function onOutputError(error: NodeJS.ErrnoException): void {
  // When piped into `head`, doctor must still clean up, and the exit code must still be true.
  if (error.code === "EPIPE") return;
  printError(error);
  process.exit();
}

await runProgram(args, argv.slice(dashes + 1), onOutputError).catch(printError);
