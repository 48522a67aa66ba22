// From flags, variables and the profile to a client.

import { Leases, memory, s3 } from "bucket-lease";
import { type Command, Option } from "commander";
import { type CredentialFlags, chosenProfile, findCredentials } from "./credentials.js";
import { usageError } from "./exit.js";
import { durationOption, RepeatableOption } from "./options.js";
import { printNotice } from "./output.js";
import { envVar, profileSettings } from "./profile.js";

/** The options that every command takes, as parsed. */
export interface SharedFlags extends CredentialFlags {
  bucket?: string;
  prefix?: string;
  endpoint?: string;
  region?: string;
  addressing?: "path" | "virtual";
  writeHeader?: [name: string, value: string][];
  timeout: number;
  json?: true;
}

function parseHeader(line: string): [string, string] {
  const [, name, value = ""] = line.match(/^\s*([\w-]+)\s*[:=](.*)$/s) ?? [];
  if (!name) throw usageError("Write --write-header as NAME:VALUE, such as x-amz-server-side-encryption:AES256.");
  return [name.toLowerCase(), value.trim()];
}

export const addSharedOptions = (command: Command): Command =>
  command
    .option("--bucket <NAME>", "The bucket. Default: $BUCKET_LEASE_BUCKET.")
    .option("--prefix <PATH>", "Where the records are. Default: $BUCKET_LEASE_PREFIX, or bucket-lease/.")
    .option(
      "--endpoint <URL>",
      "A store other than AWS. Default: $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL, the profile's.",
    )
    .option("--region <CODE>", "Default without --endpoint: $AWS_REGION, $AWS_DEFAULT_REGION, the profile's.")
    .addOption(
      new Option("--addressing <STYLE>", "Where the bucket's name goes in a URL.").choices(["path", "virtual"]),
    )
    .option("--profile <NAME>", "An AWS profile. Needs @aws-sdk/credential-providers. Default: $AWS_PROFILE.")
    .option("--sdk-chain", "Take keys from the AWS SDK's whole chain, container and instance roles included.")
    .addOption(new RepeatableOption("--write-header <NAME:VALUE>", "A header that writes must have.", parseHeader))
    .addOption(durationOption("--timeout <TIME>", "The limit for one store operation.").default(10_000, "10s"))
    .option("--json", "Print JSON.");

export function bucketOf(flags: SharedFlags): string {
  const bucket = flags.bucket ?? envVar("BUCKET_LEASE_BUCKET");
  if (bucket === undefined) throw usageError("Name the bucket with --bucket, or set BUCKET_LEASE_BUCKET.");
  // Throws if the name is invalid, and sends nothing.
  s3({ bucket, region: "us-east-1" });
  return bucket.trim().replace(/^s3:\/\/|\/$/g, "");
}

/** With its final slash. */
export function prefixOf(flags: SharedFlags): string {
  const prefix = flags.prefix ?? envVar("BUCKET_LEASE_PREFIX") ?? "bucket-lease/";
  // Throws if the prefix is invalid.
  new Leases({ store: memory(), prefix });
  return prefix.replace(/\/?$/, "/");
}

/**
 * At a terminal AWS_REGION is the user's usual region, and a wrong guess is refused by name: it cannot reach another
 * bucket. It says nothing about a store named by --endpoint, though, and R2 refuses AWS's regions.
 */
export async function locationOf(flags: SharedFlags) {
  if (flags.endpoint !== undefined) return { endpoint: flags.endpoint, region: flags.region };
  const profile = await profileSettings(chosenProfile(flags));
  const configured = envVar("AWS_ENDPOINT_URL_S3") ?? envVar("AWS_ENDPOINT_URL") ?? profile.endpoint;
  return {
    endpoint: envVar("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")?.toLowerCase() === "true" ? undefined : configured,
    region: flags.region ?? envVar("AWS_REGION") ?? envVar("AWS_DEFAULT_REGION") ?? profile.region,
  };
}

export const isR2 = (url = ""): boolean => /^(https:\/\/)?[^/]+\.r2\.cloudflarestorage\.com(\/|$)/i.test(url.trim());

export const isDirectoryBucket = (bucket: string): boolean => bucket.endsWith("--x-s3");

export async function connect(flags: SharedFlags, extras: { label?: string; fetch?: typeof fetch } = {}) {
  const store = {
    bucket: bucketOf(flags),
    ...(await locationOf(flags)),
    addressing: flags.addressing,
    writeHeaders: Object.fromEntries(flags.writeHeader ?? []),
  };
  if (store.endpoint === undefined && store.region === undefined) {
    throw usageError("Say where the bucket is: --region for AWS, or --endpoint for another store.");
  }
  const [prefix, timeout] = [prefixOf(flags), flags.timeout];
  const credentials = await findCredentials(flags);
  const leases = new Leases({
    store: s3({ ...store, credentials, fetch: extras.fetch }),
    prefix,
    timeout,
    label: extras.label,
    onEvent({ type, message }) {
      if (type === "warning") printNotice(flags.json, String(message), { event: "warning" });
    },
  });
  return { ...store, leases, prefix, timeout, credentials };
}
export type Connection = Awaited<ReturnType<typeof connect>>;
