// `doctor`: is this bucket safe?
import { Command, Help } from "commander";
import { type Scheme, type SharedFlags, schemeOf } from "../connection.js";
import { EXIT, exitCodeOfSignal, messageOf } from "../exit.js";
import { print, printJson, WIDTH } from "../output.js";
import { cleanup, permissions, publicAccess, recordDeletes } from "./access.js";
import { ifMatch, ifMatchOnDelete, ifMatchOnMissingKey, ifNoneMatch, races } from "./conditions.js";
import { CANNOT_SEE_OF_FILE, checkFile } from "./file.js";
import { type Check, type Finding, fail } from "./finding.js";
import { clock, copies, headers, listing } from "./objects.js";
import type { Probe } from "./probe.js";
import { checkConnection, connectProbe } from "./reachability.js";
import { lifecycle, versioning } from "./retention.js";

const CHECKS: Record<string, Check> = {
  "if-none-match": ifNoneMatch,
  "if-match": ifMatch,
  races,
  "if-match-missing": ifMatchOnMissingKey,
  "if-match-delete": ifMatchOnDelete,
  headers,
  copy: copies,
  listing,
  clock,
  permissions,
  "record-deletes": recordDeletes,
  "public-access": publicAccess,
  lifecycle,
  versioning,
};

/** Checks of what a store lacks, the library does not use on it, or its roles cannot narrow. */
const LEFT_OUT: Partial<Record<Scheme, string[]>> = {
  gs: ["record-deletes", "versioning"],
  az: ["copy", "record-deletes", "versioning"],
  dynamodb: ["headers", "copy", "record-deletes", "lifecycle", "versioning"],
};

const CANNOT_SEE = [
  "Replicas. Every caller must use this very bucket and prefix.",
  "Faults that are rare, or that show only between regions or in a failover, as in a global Tigris bucket or DynamoDB table.",
  "Public access by another road: a CDN, a website endpoint, an r2.dev or custom domain.",
  "Other callers' credentials, permissions on your own keys, and CORS.",
];

/** A check that throws counts as failed. */
const runCheck = (check: Check, probe: Probe): Promise<Finding> =>
  check(probe).catch((error: unknown) =>
    fail(`This could not be tested. ${messageOf(error)}`, "Check the store's health, and try a longer --timeout."),
  );

function printFinding(check: string, { status, message, fix }: Finding): void {
  const head = `${(status === "fail" ? "FAIL" : status).padEnd(9)}${check.padEnd(18)}`;
  const lines = new Help().boxWrap(fix ? `${message}\n-> ${fix}` : message, WIDTH - head.length).split("\n");
  print(...lines.map((line, at) => `${at ? " ".repeat(head.length) : head}${line}`));
}

type Report = (check: string, finding: Finding) => void;

async function checkBucket(flags: SharedFlags, report: Report, isInterrupted: () => boolean): Promise<void> {
  const { probe, problem } = await connectProbe(flags);
  const connection = await checkConnection(probe, problem);
  report("connection", connection);
  for (const [name, check] of Object.entries(CHECKS)) {
    if (!probe || connection.status !== "ok" || isInterrupted()) break;
    if (!LEFT_OUT[probe.connection.scheme]?.includes(name)) report(name, await runCheck(check, probe));
  }
  if (probe?.written.size) report("cleanup", await runCheck(cleanup, probe));
}

async function runChecks(flags: SharedFlags): Promise<number> {
  const checks: ({ check: string } & Finding)[] = [];
  const report: Report = (check, finding) => {
    checks.push({ check, ...finding });
    if (!flags.json) printFinding(check, finding);
  };
  // The first signal leaves time to clean up.
  let interruption: NodeJS.Signals | undefined;
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => {
      interruption = signal;
    });
  }

  const isFile = schemeOf(flags) === "sqlite";
  await (isFile ? checkFile(flags, report) : checkBucket(flags, report, () => interruption !== undefined));
  if (interruption) return exitCodeOfSignal(interruption);

  const cannotSee = isFile ? CANNOT_SEE_OF_FILE : CANNOT_SEE;
  const failed = checks.filter(({ status }) => status === "fail").map(({ check }) => check);
  if (flags.json) printJson({ ok: failed.length === 0, checks, cannotSee });
  else if (failed.includes("connection")) print("", "Nothing else could be tested.");
  else {
    const verdict = failed.length
      ? `Do not rely on this bucket yet. Failed: ${failed.join(", ")}.`
      : "No check failed.";
    print("", "This cannot see:", ...cannotSee.map((line) => `- ${line}`), "", verdict);
  }
  return failed.length ? EXIT.no : EXIT.ok;
}

export const doctor = new Command("doctor")
  .description(
    "Test whether a bucket is safe for leases. It sends about 120 small requests, and deletes what it wrote under " +
      "the prefix's pending/ folder. The exit code is 1 if any check fails. Warnings do not change it. It tests " +
      "conditions, races, headers, copies, listings, the clock, permissions, public access and lifecycle rules, and " +
      "needs only what policy grants. To test permissions it also sends, elsewhere under the prefix, puts that " +
      "cannot succeed and a delete of an unused key. Without s3:GetLifecycleConfiguration it judges lifecycle rules " +
      "from a few objects, and on Azure and Google it cannot read them. Its report ends with what it cannot see. " +
      "--json gives { ok, checks: [{ check, status, message, fix }], cannotSee }.",
  )
  .action(async (flags: SharedFlags) => {
    process.exitCode = await runChecks(flags);
  });
