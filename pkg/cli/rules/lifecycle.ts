import { Command, Option } from "commander";
import {
  DAY_MS,
  isDirectoryBucket,
  isR2,
  locationOf,
  prefixOf,
  retentionOf,
  type SharedFlags,
  schemeOf,
} from "../connection.js";
import { usageError } from "../exit.js";
import { integerOption } from "../options.js";
import { print, printJson, printNotice, quote } from "../output.js";
import { loadProfile } from "../profile.js";
import { xmlLines } from "../xml.js";
import { refuseOtherStores } from "./other-stores.js";
import { type Expiry, PRINTERS } from "./retention.js";

const MAX_DAYS = 36_500;
const SECONDS_A_DAY = 86_400;

const HOW_TO_APPLY = {
  aws: "aws s3api put-bucket-lifecycle-configuration --bucket BUCKET --lifecycle-configuration file://FILE",
  wrangler: "wrangler r2 bucket lifecycle set BUCKET --file FILE",
  xml: "a PutBucketLifecycleConfiguration request",
};

const DIRECTORY_NOTICE =
  "In a directory bucket nothing expires until its bucket policy allows s3express:CreateSession, in ReadWrite mode, " +
  "to the service lifecycle.s3.amazonaws.com.";

interface LifecycleFlags extends SharedFlags {
  onceDays: number;
  versionDays: number;
  format: keyof typeof HOW_TO_APPLY;
}

/** `folder` is what expires, under the prefix. */
async function printForS3(flags: LifecycleFlags, { prefix, name, days, versionDays }: Expiry, folder: "once/" | "") {
  const { format } = flags;
  if (format === "xml" && flags.json) throw usageError("Give --json or --format xml, not both.");
  const rule = (kind: string, Prefix: string) => ({ ID: `${name}-${kind}`, Status: "Enabled", Filter: { Prefix } });
  const current = { ...rule(folder ? "once" : "retention", `${prefix}${folder}`), Expiration: { Days: days } };
  const versions = {
    ...rule("versions", prefix),
    Expiration: { ExpiredObjectDeleteMarker: true },
    NoncurrentVersionExpiration: { NoncurrentDays: versionDays },
  };
  const { endpoint } = locationOf(flags, await loadProfile(flags.profile));
  // R2 and directory buckets have no versions, and no rules for them.
  const rules = isR2(endpoint) || isDirectoryBucket(flags) ? [current] : [current, versions];

  if (format === "wrangler") {
    const deleteObjectsTransition = { condition: { type: "Age", maxAge: days * SECONDS_A_DAY } };
    const conditions = { prefix: current.Filter.Prefix };
    printJson({ rules: [{ id: current.ID, enabled: true, conditions, deleteObjectsTransition }] });
  } else if (format === "xml") print(...xmlLines({ LifecycleConfiguration: { Rule: rules } }));
  else printJson({ Rules: rules });
  if (isDirectoryBucket(flags)) printNotice(flags.json, DIRECTORY_NOTICE);
  if (!flags.json)
    printNotice(false, `This replaces the bucket's lifecycle rules. Apply it with ${HOW_TO_APPLY[format]}`);
}

export const lifecycle = new Command("lifecycle")
  .description(
    "Print the rules that expire old once keys and old versions. With --retention they expire all that is under the " +
      "prefix, after a whole number of days, and for DynamoDB this prints the command that turns on time to live. " +
      "A once key that has expired can run again. Nothing is sent. Applying the rules replaces the bucket's own.",
  )
  .addOption(integerOption("--once-days <N>", "Days to keep a once key after its last write.", 1, MAX_DAYS).default(30))
  .addOption(
    integerOption(
      "--version-days <N>",
      "Days to keep a record's old versions, if the store has any.",
      1,
      MAX_DAYS,
    ).default(1),
  )
  .addOption(new Option("--format <TOOL>", "mc takes aws too.").choices(Object.keys(HOW_TO_APPLY)).default("aws"))
  .action(async (flags: LifecycleFlags, command: Command) => {
    const [scheme, retention] = [schemeOf(flags), retentionOf(flags)];
    const isGiven = (option: string) => command.getOptionValueSource(option) === "cli";
    if (retention === undefined || scheme === "sqlite") refuseOtherStores("lifecycle", flags);
    else if (isGiven("onceDays"))
      throw usageError("Under a retention, once keys go with the rest. Remove --once-days.");
    if (scheme !== "s3" && isGiven("format")) throw usageError(`--format is not for ${scheme}://. Remove it.`);

    const prefix = prefixOf(flags);
    // Named after the prefix, so that the rules of two prefixes can share a bucket.
    const name = prefix.slice(-201, -1).replace(/[^\w-]/g, "-");
    const days = retention === undefined ? flags.onceDays : Math.ceil(retention / DAY_MS);
    const expiry = { prefix, name, days, versionDays: flags.versionDays };
    if (scheme === "s3") await printForS3(flags, expiry, retention === undefined ? "once/" : "");
    else if (scheme !== "sqlite") PRINTERS[scheme](flags, expiry);

    if (flags.json) return;
    const after = `${days} ${days === 1 ? "day" : "days"} after its last write`;
    const effect =
      retention === undefined
        ? `A once key can run again ${after}. See --once-days.`
        : `Every record under ${quote(prefix)} can then go ${after}. First give all of its clients this retention.`;
    printNotice(false, effect);
  });
