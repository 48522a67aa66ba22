import { Command, Option } from "commander";
import { bucketOf, isDirectoryBucket, isR2, locationOf, prefixOf, type SharedFlags } from "../connection.js";
import { usageError } from "../exit.js";
import { integerOption } from "../options.js";
import { print, printJson, printNotice } from "../output.js";
import { envVar, loadProfile } from "../profile.js";
import { xmlLines } from "../xml.js";

const MAX_DAYS = 36_500;
const SECONDS_A_DAY = 86_400;

const HOW_TO_APPLY = {
  aws: "aws s3api put-bucket-lifecycle-configuration --bucket BUCKET --lifecycle-configuration file://FILE",
  wrangler: "wrangler r2 bucket lifecycle set BUCKET --file FILE",
  xml: "a PutBucketLifecycleConfiguration request",
};

interface LifecycleFlags extends SharedFlags {
  onceDays: number;
  versionDays: number;
  format: keyof typeof HOW_TO_APPLY;
}

/** R2 and directory buckets have no versions, and no rules for them. */
async function mayHaveVersions(flags: SharedFlags): Promise<boolean> {
  const named = flags.bucket !== undefined || envVar("BUCKET_LEASE_BUCKET");
  const { endpoint } = locationOf(flags, await loadProfile(flags.profile));
  return !isR2(endpoint) && !(named && isDirectoryBucket(bucketOf(flags)));
}

export const lifecycle = new Command("lifecycle")
  .description(
    "Print the rules that expire old once keys and old versions. A once key that has expired can run again. " +
      "Nothing is sent. Applying the rules replaces the bucket's own.",
  )
  .addOption(integerOption("--once-days <N>", "Days to keep a once key after its last write.", 1, MAX_DAYS).default(30))
  .addOption(integerOption("--version-days <N>", "Days to keep a record's old versions.", 1, MAX_DAYS).default(1))
  .addOption(new Option("--format <TOOL>", "mc takes aws too.").choices(Object.keys(HOW_TO_APPLY)).default("aws"))
  .action(async (flags: LifecycleFlags) => {
    const { format, onceDays, versionDays } = flags;
    if (format === "xml" && flags.json) throw usageError("Give --json or --format xml, not both.");
    const prefix = prefixOf(flags);
    // Named after the prefix, so that the rules of two prefixes can share a bucket.
    const name = prefix.slice(0, -1).replace(/[^\w-]/g, "-");
    const id = (purpose: string) => `${name.slice(-200)}-${purpose}`;

    const once = {
      ID: id("once"),
      Status: "Enabled",
      Filter: { Prefix: `${prefix}once/` },
      Expiration: { Days: onceDays },
    };
    const versions = {
      ID: id("versions"),
      Status: "Enabled",
      Filter: { Prefix: prefix },
      Expiration: { ExpiredObjectDeleteMarker: true },
      NoncurrentVersionExpiration: { NoncurrentDays: versionDays },
    };
    const rules = (await mayHaveVersions(flags)) ? [once, versions] : [once];

    if (format === "wrangler") {
      const deleteObjectsTransition = { condition: { type: "Age", maxAge: onceDays * SECONDS_A_DAY } };
      const conditions = { prefix: once.Filter.Prefix };
      printJson({ rules: [{ id: once.ID, enabled: true, conditions, deleteObjectsTransition }] });
    } else if (format === "xml") print(...xmlLines({ LifecycleConfiguration: { Rule: rules } }));
    else printJson({ Rules: rules });
    if (!flags.json) {
      printNotice(
        false,
        `A once key can run again ${onceDays} days after its last write. Change that with --once-days.`,
      );
      printNotice(false, `This replaces the bucket's lifecycle rules. Apply it with ${HOW_TO_APPLY[format]}`);
    }
  });
