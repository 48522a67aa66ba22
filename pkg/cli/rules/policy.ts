import { Command } from "commander";
import { bucketOf, isDirectoryBucket, isR2, locationOf, prefixOf, type SharedFlags, schemeOf } from "../connection.js";
import { usageError } from "../exit.js";
import { RepeatableOption } from "../options.js";
import { printJson, printNotice, quote } from "../output.js";
import { loadProfile } from "../profile.js";
import { refuseOtherStores } from "./other-stores.js";

const PARTITIONS = Object.entries({ "cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc" });

/** IAM would take these characters for wildcards and variables. */
const escapeIam = (path: string) => path.replace(/[*?$]/g, (mark) => `\${${mark}}`);

const allow = (Sid: string, Action: string[], Resource: string[]) => ({ Sid, Effect: "Allow", Action, Resource });

function userPrefixes(option: string, own: string, values: string[] = []): string[] {
  return values.map((given) => {
    if (given === "" || /^\/|^s3:\/\//.test(given)) {
      throw usageError(`--${option} takes the start of a key, such as reports/, or '*' for the whole bucket.`);
    }
    if (given.startsWith(own)) {
      throw usageError(`--${option} ${quote(given)} is under the library's own prefix. Name where your objects go.`);
    }
    const start = given.replace(/\*$/, "");
    if (start.includes("*")) {
      throw usageError(`--${option} takes the start of a key, not a pattern. Cut ${quote(given)} before its first *.`);
    }
    return start;
  });
}

function statements(
  bucketArn: string,
  prefix: string,
  writable: string[],
  deletable: string[],
  sweeps = false,
): object[] {
  const under = (...paths: string[]) => [...new Set(paths)].map((path) => `${bucketArn}/${escapeIam(path)}*`);
  // Under once/, `forget` deletes the objects of stored responses. A record's key never ends as theirs do.
  const [once] = under(`${prefix}once/`);
  const records = [...under(`${prefix}leases/`, `${prefix}every/`), `${once}.json`];
  const own = under(...writable, ...deletable);
  const keepRecords = { Sid: "KeepRecords", Effect: "Deny", Action: ["s3:DeleteObject"], Resource: records };
  return [
    allow("ReadAndWrite", ["s3:GetObject", "s3:PutObject"], under(prefix, ...writable, ...deletable)),
    // With no condition on the prefix: AWS also consults this to answer 404 for a missing key, which is no listing.
    allow("List", ["s3:ListBucket"], [bucketArn]),
    allow("Delete", ["s3:DeleteObject"], [...under(`${prefix}pending/`, ...deletable), `${once}.body`]),
    ...(sweeps ? [allow("Sweep", ["s3:DeleteObject"], records)] : []),
    // AWS hides an object's tags from a caller that may not read them, and an update would then drop them.
    ...(own.length > 0 ? [allow("KeepTags", ["s3:GetObjectTagging", "s3:PutObjectTagging"], own)] : []),
    ...(!sweeps && deletable.some((path) => prefix.startsWith(path)) ? [keepRecords] : []),
  ];
}

/** An item's partition key is the first folder of its key. */
function tableStatement(tableArn: string, prefix: string): object {
  const actions = ["GetItem", "PutItem", "DeleteItem", "Query"].map((name) => `dynamodb:${name}`);
  const keys = { "dynamodb:LeadingKeys": [escapeIam(prefix.slice(0, prefix.indexOf("/")))] };
  return { ...allow("Use", actions, [tableArn]), Condition: { "ForAllValues:StringEquals": keys } };
}

export const policy = new Command("policy")
  .description(
    "Print the least IAM policy. It covers leases, locks and tasks. For commits and object writes, name your own keys " +
      "with --allow-write or --allow-delete. In a bucket only --allow-sweep lets a record be deleted. Nothing is sent. " +
      "A PREFIX is the start of a key, so end a folder with /. '*' is the whole bucket.",
  )
  .addHelpText(
    "after",
    `
Everything needs s3:GetObject and s3:PutObject. Listings need s3:ListBucket, and without it AWS
answers 403 for a key that is merely absent. s3:DeleteObject is for staged objects, waiters, readers
and stored responses. The rights to tags let an update of an object keep them. The partition of the
ARNs follows the region. R2 takes API tokens instead, and a directory bucket has no rights by key.`,
  )
  .addOption(new RepeatableOption("--allow-write <PREFIX>", "Also read and write the keys that start with this."))
  .addOption(new RepeatableOption("--allow-delete <PREFIX>", "Also read, write and delete them."))
  .option("--allow-sweep", "Also delete records, as sweep does. Give this only to whatever sweeps.")
  .action(async (flags: SharedFlags & { allowWrite?: string[]; allowDelete?: string[]; allowSweep?: true }) => {
    refuseOtherStores("policy", flags);
    const [bucket, prefix] = [bucketOf(flags), prefixOf(flags)];
    const { region, endpoint } = locationOf(flags, await loadProfile(flags.profile));
    const writable = userPrefixes("allow-write", prefix, flags.allowWrite);
    const deletable = userPrefixes("allow-delete", prefix, flags.allowDelete);
    // An AWS host has its region in it: a VPC endpoint's is like bucket.vpce-1a2b.s3.cn-north-1.vpce.amazonaws.com.cn.
    const code = endpoint?.toLowerCase().match(/\.([a-z-]+-\d+)(\.vpce)?\.amazonaws\./)?.[1] ?? region;
    const arn = `arn:${PARTITIONS.find(([start]) => code?.startsWith(start))?.[1] ?? "aws"}`;
    let Statement = statements(`${arn}:s3:::${bucket}`, prefix, writable, deletable, flags.allowSweep);
    if (schemeOf(flags) === "dynamodb") {
      if (writable.length + deletable.length > 0)
        throw usageError("A table holds no objects. Remove --allow-write and --allow-delete.");
      Statement = [tableStatement(`${arn}:dynamodb:${code ?? "*"}:*:table/${bucket}`, prefix)];
      printNotice(flags.json, "IAM cannot tell a waiter's place from a record, so this allows deleting both.");
    } else if (isDirectoryBucket(flags)) {
      Statement = [allow("Use", ["s3express:CreateSession"], [`${arn}:s3express:*:*:bucket/${bucket}`])];
      printNotice(flags.json, "A directory bucket has no permissions by key, so this allows every key, and deletes.");
    } else if (isR2(endpoint)) {
      printNotice(flags.json, "R2 takes no IAM policy. Make an API token with Object Read & Write for this bucket.");
    }
    printJson({ Version: "2012-10-17", Statement });
  });
