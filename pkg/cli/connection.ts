// From flags, variables and the profile to a client.
import { Leases, memory, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { type Command, Option } from "commander";
import { type CredentialFlags, findCredentials } from "./credentials.js";
import { usageError } from "./exit.js";
import { durationOption, RepeatableOption } from "./options.js";
import { printNotice } from "./output.js";
import { envVar, loadProfile, type Profile } from "./profile.js";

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
    .option("--endpoint <URL>", "A store other than AWS. Default: $AWS_ENDPOINT_URL[_S3], the profile's.")
    .option("--region <CODE>", "Default without --endpoint: $AWS_REGION, $AWS_DEFAULT_REGION, the profile's.")
    .addOption(new Option("--addressing <STYLE>", "Where a URL names the bucket.").choices(["path", "virtual"]))
    .option("--profile <NAME>", "An AWS profile. Default: $AWS_PROFILE.")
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
  if (/^\s*\w+:\/\//.test(prefix)) {
    throw usageError(
      "The prefix is a URL. Give only the path in the bucket: for s3://b/app/, --bucket b --prefix app/.",
    );
  }
  // Throws if the prefix is invalid.
  new Leases({ store: memory(), prefix });
  return prefix.replace(/\/?$/, "/");
}

/**
 * At a terminal AWS_REGION is the user's usual region, and a wrong guess is refused by name: it cannot reach another
 * bucket. It says nothing about a store named by --endpoint, though, and R2 refuses AWS's regions.
 */
export function locationOf(flags: SharedFlags, profile: Profile) {
  let { endpoint, region } = flags;
  if (endpoint === undefined) {
    const ignore = envVar("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") ?? profile.settings.ignore_configured_endpoint_urls;
    if (ignore?.toLowerCase() !== "true") {
      endpoint = envVar("AWS_ENDPOINT_URL_S3") ?? envVar("AWS_ENDPOINT_URL") ?? profile.endpoint();
    }
    region ??= envVar("AWS_REGION") ?? envVar("AWS_DEFAULT_REGION") ?? profile.settings.region;
  }
  // The regions of AWS and R2 are in lower case. Another store may have one with capitals.
  const lowerCase = endpoint === undefined || isR2(endpoint) || /\.amazonaws\./i.test(endpoint);
  return { endpoint, region: lowerCase ? region?.trim().toLowerCase() : region };
}

/** A profile serves many buckets, so its style is used only where it fits this one's name and endpoint. */
function addressingOf(profile: Profile, place: Parameters<typeof s3>[0]) {
  const addressing = profile.addressing();
  try {
    s3({ ...place, addressing });
    return addressing;
  } catch {
    return undefined;
  }
}

export const isR2 = (url = ""): boolean => /^(https:\/\/)?[^/]+\.r2\.cloudflarestorage\.com(\/|$)/i.test(url.trim());

/** False if no bucket is named, which `cors` and `lifecycle` allow. */
export const isDirectoryBucket = (flags: SharedFlags): boolean =>
  (flags.bucket ?? envVar("BUCKET_LEASE_BUCKET")) !== undefined && bucketOf(flags).endsWith("--x-s3");

/** Runtimes apply these to `fetch`, and not all of them to `node:http`. */
const hasProxy = (): boolean =>
  ["http_proxy", "https_proxy", "all_proxy"].some((name) => envVar(name) ?? envVar(name.toUpperCase()));

export async function connect(flags: SharedFlags, extras: { label?: string; fetch?: typeof fetch } = {}) {
  const profile = await loadProfile(flags.profile);
  const place = { bucket: bucketOf(flags), ...locationOf(flags, profile) };
  const addressing = flags.addressing ?? addressingOf(profile, place);
  const store = { ...place, addressing, writeHeaders: Object.fromEntries(flags.writeHeader ?? []) };
  if (store.endpoint === undefined && store.region === undefined) {
    throw usageError(
      `Say where the bucket is: --region for AWS, or --endpoint for another store.${profile.skippedSection}`,
    );
  }
  const [prefix, timeout] = [prefixOf(flags), flags.timeout];
  const credentials = await findCredentials(flags, profile);
  const transport = extras.fetch || hasProxy() ? undefined : nodeHttp();
  const leases = new Leases({
    store: s3({ ...store, credentials, fetch: extras.fetch, transport }),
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
