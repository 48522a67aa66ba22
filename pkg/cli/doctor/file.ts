// A SQLite file has no server to question, so it gets the conformance suite.
import { connect, type SharedFlags } from "../connection.js";
import { quote } from "../output.js";
import { type Finding, fail, ok } from "./finding.js";

export const CANNOT_SEE_OF_FILE = [
  "A network file system, or a folder shared with a virtual machine. SQLite's locks may not work there.",
  "Other callers' paths and permissions. Every caller must use this very file and prefix.",
];

export async function checkFile(flags: SharedFlags, report: (check: string, finding: Finding) => void): Promise<void> {
  const { store, bucket, prefix, timeout } = await connect(flags);
  const { conformance } = await import("bucket-lease/conformance");
  const { checks } = await conformance(store, { prefix: `${prefix}pending/.doctor/`, timeout, listedKeys: 10 });
  const [access, ...rest] = checks;
  if (access?.message) return report("connection", fail(access.message, "Check the path, and its folder."));
  report("connection", ok(`Wrote and read a record in ${quote(bucket)}.`));
  const problems = rest.flatMap(({ check, message }) => (message ? [`${check}: ${message}`] : []));
  const passed = ok(`${rest.length} checks passed, with races, lost replies and commits.`);
  report("conformance", problems.length ? fail(problems.join("\n"), "Keep the file on a local disk.") : passed);
}
