// Checks of what these credentials, and callers without any, are allowed to do.
import { quote } from "../output.js";
import { type Check, FIX_GRANT, fail, ok, unknown, warn } from "./finding.js";
import { IF_ABSENT, nonce, type Probe, statusOf, WRONG_VERSION } from "./probe.js";

export const RECORD_FOLDERS = ["leases/", "every/", "once/"];

/** One existing record from each folder that has any. */
export async function sampleRecords(probe: Probe, folders: string[]): Promise<string[]> {
  const pages = await Promise.all(folders.map((folder) => probe.send("list", `${probe.connection.prefix}${folder}`)));
  return pages.flatMap((page) => page.result.keys.slice(0, 1));
}

export const isVersioned = (probe: Probe): boolean => [...probe.written.values()].some(({ size }) => size > 0);

export const permissions: Check = async (probe) => {
  const { prefix } = probe.connection;
  // On S3 a body that does not match its signed hash gets 403 if the write is denied, 400 if not, and is never stored.
  // It has a condition because a bucket policy may demand one. A wrong version would not do: MinIO lets that create.
  const doomedPut = (key: string) =>
    probe.put(key, probe.isS3 ? { ...IF_ABSENT, damaged: true } : probe.ifMatch(WRONG_VERSION));
  const trial = await doomedPut(`${probe.scratch}doomed`);
  const canTestWrites = probe.isS3 ? trial.status === 400 : trial.refused;
  const denied: string[] = [];
  for (const path of [...RECORD_FOLDERS.map((folder) => `${folder}.doctor-${nonce()}`), "check.json"]) {
    const place = quote(`${prefix}${path.replace(/\.doctor.*/, "")}`);
    const read = await probe.send("get", `${prefix}${path}`);
    if (read.denied) denied.push(`read ${place}`);
    else if (!read.ok && !read.absent) throw new Error(`A read in ${place} got ${statusOf(read)}.`);
    if (canTestWrites && (await doomedPut(`${prefix}${path}`)).denied) denied.push(`write ${place}`);
  }
  if (denied.length > 0) return fail(`These credentials may not ${denied.join(", ")}.`, FIX_GRANT);
  if (canTestWrites) return ok("These credentials can read and write records.");
  return unknown("Records can be read. A write cannot be tried here without leaving one.", "Take a lease to find out.");
};

export const recordDeletes: Check = async (probe) => {
  const narrow = "Give applications only what `bucket-lease policy` prints, where the store takes policies.";
  if (isVersioned(probe)) return unknown("Not tried, since a delete would leave a marker in this bucket.", narrow);
  const key = `${probe.connection.prefix}leases/.doctor-${nonce()}`;
  let reply = await probe.send("delete", key);
  // A bucket policy may allow only deletes that have a condition.
  if (reply.denied) reply = await probe.send("delete", key, probe.ifMatch(WRONG_VERSION));
  if (reply.denied) return ok("These credentials cannot delete a lease's record.");
  if (!reply.ok && !reply.refused) return unknown(`A delete of a missing key got ${statusOf(reply)}.`, narrow);
  return warn(
    "These credentials can delete a lease's record. Only a sweep can do that without breaking fencing.",
    narrow,
  );
};

export const publicAccess: Check = async (probe) => {
  const fix = "Take the prefix out of the bucket's public policy, or use a private bucket.";
  const keys = [(await probe.create("private")).key, ...(await sampleRecords(probe, RECORD_FOLDERS))];
  const write = await probe.put(`${probe.scratch}unsigned`, { unsigned: true });
  if (write.ok) return fail("Anyone can write under the prefix without keys.", fix);
  for (const key of keys) {
    const read = await probe.send("get", key, { unsigned: true });
    if (read.ok) return fail("Anyone can read records, and the values in them, without keys.", fix);
    if (read.status === 0 || read.status >= 500)
      return unknown(`An unsigned read got ${statusOf(read)}.`, "Try again.");
  }
  return ok("Requests without keys are refused.");
};

export const cleanup: Check = async (probe) => {
  let versionsRemain = false;
  const removals = [...probe.written].map(async ([key, versions]) => {
    let purged = versions.size > 0;
    for (const version of [...versions]) {
      purged &&= (await probe.send("delete", key, { query: `versionId=${encodeURIComponent(version)}` })).ok;
    }
    versionsRemain ||= versions.size > 0 && !purged;
    return purged ? undefined : probe.send("delete", key);
  });
  const failed = (await Promise.all(removals)).find((reply) => reply && !reply.ok && !reply.refused);
  const byHand = `Delete ${quote(probe.scratch)} by hand.`;
  if (failed?.denied) return fail("These credentials may not delete staged objects.", `${FIX_GRANT} ${byHand}`);
  if (failed) return warn(`Deleting a scratch object got ${statusOf(failed)}.`, byHand);
  return ok(`The scratch objects are deleted.${versionsRemain ? " Their old versions stay until they expire." : ""}`);
};
