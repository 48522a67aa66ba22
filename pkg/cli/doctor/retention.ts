// Lifecycle rules and versioning.
import { quote } from "../output.js";
import { isVersioned, sampleRecords } from "./access.js";
import { type Check, fail, ok, unknown, warn } from "./finding.js";
import { type Probe, statusOf } from "./probe.js";

const PERMANENT_FOLDERS = ["leases/", "every/", "pending/"];
const FIX_NARROW_RULE =
  "Narrow the rule: under the prefix, only once/ may expire. `bucket-lease lifecycle` prints safe rules.";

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
      removes:
        Boolean(Expiration?.Days ?? Expiration?.Date) ||
        Transition.some(({ StorageClass }) => StorageClass === "GLACIER" || StorageClass === "DEEP_ARCHIVE"),
      trimsVersions: NoncurrentVersionExpiration !== undefined,
    }));
  return { reply, rules: readable ? rules : undefined };
}

export const lifecycle: Check = async (probe) => {
  // Only S3 shows its rules to the credentials that use the bucket.
  const { reply, rules } = probe.isS3 ? await readRules(probe) : {};
  for (const folder of PERMANENT_FOLDERS.map((name) => `${probe.connection.prefix}${name}`)) {
    const rule = rules?.find(
      ({ removes, prefix }) => removes && (folder.startsWith(prefix) || prefix.startsWith(folder)),
    );
    if (rule)
      return fail(`The rule ${quote(rule.id)} deletes or archives objects in ${quote(folder)}.`, FIX_NARROW_RULE);
  }
  if (rules) return ok("No rule expires leases, periodic jobs or staged objects.");

  // Without the right to read the rules, a reply about one object still says whether one covers it.
  for (const key of [(await probe.create("expiry")).key, ...(await sampleRecords(probe, ["leases/", "every/"]))]) {
    if (typeof (await probe.send("get", key)).result.expires_at === "number")
      return fail(`A lifecycle rule will delete ${quote(key)}.`, FIX_NARROW_RULE);
  }
  if (!reply) {
    const fix = "Check that no rule expires leases/, every/ or pending/, and that old versions do not pile up.";
    return unknown("This store's API does not show its rules.", fix);
  }
  return unknown(
    `The rules cannot be read (${statusOf(reply)}). No sampled object is marked to expire.`,
    "Run this once with s3:GetLifecycleConfiguration, or check that no rule expires leases/, every/ or pending/.",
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
