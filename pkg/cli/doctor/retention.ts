// Lifecycle rules and versioning.
import { DAY_MS } from "../connection.js";
import { quote } from "../output.js";
import { isVersioned, RECORD_FOLDERS, sampleRecords } from "./access.js";
import { type Check, fail, ok, unknown, warn } from "./finding.js";
import { type Probe, statusOf } from "./probe.js";

const PERMANENT_FOLDERS = ["leases/", "every/", "pending/"];
const FIX_NARROW_RULE =
  "Narrow the rule: under the prefix, only once/ may expire. `bucket-lease lifecycle` prints safe rules. If the " +
  "prefix's clients have a retention, give it with --retention.";
const FIX_RETENTION_RULE = "Apply what `bucket-lease lifecycle` prints with this --retention.";
/** A store cuts the times of a write and of its expiry to whole seconds. */
const ROUNDING_MS = 2000;

/** The enabled rules that can match the library's objects, which have no tags. undefined if they cannot be read. */
async function readRules(probe: Probe) {
  const reply = await probe.send("list", "", { query: "lifecycle" });
  const configuration = reply.xml.LifecycleConfiguration;
  const readable =
    reply.code === "NoSuchLifecycleConfiguration" || (reply.status === 200 && configuration !== undefined);
  const rules = (configuration?.Rule ?? [])
    // A filter's conditions may be in the rule itself, in its Filter, or in that one's And.
    .map((rule) => ({ ...rule, ...rule.Filter, ...rule.Filter?.And }))
    .filter(({ Status, Tag }) => Status === "Enabled" && !Tag?.some(({ Key }) => Key))
    .map(({ ID = "", Prefix = "", Expiration, Transition = [], NoncurrentVersionExpiration }) => ({
      id: ID,
      prefix: Prefix,
      // A date can fall just after a write. An archived record is neither readable nor absent, at any age.
      safeForMs:
        Expiration?.Date ||
        Transition.some(({ StorageClass }) => StorageClass === "GLACIER" || StorageClass === "DEEP_ARCHIVE")
          ? 0
          : Number(Expiration?.Days ?? Number.POSITIVE_INFINITY) * DAY_MS,
      trimsVersions: NoncurrentVersionExpiration !== undefined,
    }));
  return { reply, rules: readable ? rules : undefined };
}

export const lifecycle: Check = async (probe) => {
  const { prefix, retention } = probe.connection;
  const isTemporary = retention !== undefined;
  const [neededMs, early, fix] = isTemporary
    ? [retention, " before its retention is over", FIX_RETENTION_RULE]
    : [Number.POSITIVE_INFINITY, "", FIX_NARROW_RULE];
  const folders = [...PERMANENT_FOLDERS, ...(isTemporary ? ["once/"] : [])];

  // Only S3 shows its rules to the credentials that use the bucket.
  const { reply, rules } = probe.isS3 ? await readRules(probe) : {};
  for (const folder of folders.map((name) => `${prefix}${name}`)) {
    const rule = rules?.find(
      (rule) => rule.safeForMs < neededMs && (folder.startsWith(rule.prefix) || rule.prefix.startsWith(folder)),
    );
    if (rule) return fail(`The rule ${quote(rule.id)} deletes or archives what is in ${quote(folder)}${early}.`, fix);
  }
  if (rules && !isTemporary) return ok("No rule expires leases, periodic jobs or staged objects.");
  if (rules) {
    const rule = rules.find((rule) => Number.isFinite(rule.safeForMs) && prefix.startsWith(rule.prefix));
    if (rule) return ok(`The rule ${quote(rule.id)} expires the prefix, and no rule is shorter than its retention.`);
    return warn("No rule expires the whole prefix, so records stay until a sweep.", fix);
  }

  // Without the right to read the rules, a reply about one object still says whether one covers it.
  const sampled = RECORD_FOLDERS.filter((folder) => folders.includes(folder));
  let areAllMarked = true;
  for (const key of [(await probe.create("expiry")).key, ...(await sampleRecords(probe, sampled))]) {
    const { expires_at: expiresAt, modified } = (await probe.send("get", key)).result;
    if (typeof expiresAt !== "number") areAllMarked = false;
    else if (expiresAt - (modified ?? Date.now()) + ROUNDING_MS < neededMs)
      return fail(`A lifecycle rule will delete ${quote(key)}${early}.`, fix);
  }
  if (areAllMarked) return ok("Each sampled object is marked to expire, and none before its retention is over.");
  const wanted = isTemporary ? "no rule is shorter than the retention" : "no rule expires leases/, every/ or pending/";
  if (!reply) {
    return unknown(
      "This store's API does not show its rules.",
      `Check that ${wanted}, and that old versions do not pile up.`,
    );
  }
  return unknown(
    `The rules cannot be read (${statusOf(reply)}). No sampled object is marked to expire${early}.`,
    `Run this once with s3:GetLifecycleConfiguration, or check that ${wanted}.`,
  );
};

export const versioning: Check = async (probe) => {
  if (!isVersioned(probe)) return ok("Writes leave no old versions.");
  const { rules } = await readRules(probe);
  const [kept, fix] = ["Each renewal leaves an old version", "Apply what `bucket-lease lifecycle` prints."];
  if (!rules) return unknown(`${kept}, and the rules that might expire it cannot be read.`, fix);
  const trimmed = rules.some((rule) => rule.trimsVersions && probe.connection.prefix.startsWith(rule.prefix));
  return trimmed ? ok(`${kept}, which a rule expires.`) : warn(`${kept}, which no rule expires.`, fix);
};
