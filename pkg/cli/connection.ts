// From flags, variables and the profile to a client.
import { azure, dynamodb, gcs, Leases, memory, type Store, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { type Command, Option } from "commander";
import { VARIABLES } from "../base/internal.js";
import { azureSettings, googleSettings } from "./clouds.js";
import { type CredentialFlags, findCredentials } from "./credentials.js";
import { usageError } from "./exit.js";
import { durationOption, parseDuration, RepeatableOption } from "./options.js";
import { printNotice } from "./output.js";
import { loadProfile, type Profile } from "./profile.js";
import { isSqlite, openSqlite, sqliteHint, sqlitePath } from "./sqlite.js";
import { awsEndpoint, envVar, placeVar } from "./variables.js";

/** The options that every command takes, as parsed. */
export interface SharedFlags extends CredentialFlags {
  bucket?: string;
  prefix?: string;
  endpoint?: string;
  region?: string;
  addressing?: "path" | "virtual";
  writeHeader?: [name: string, value: string][];
  timeout: number;
  retention?: number;
  json?: true;
}

export const DAY_MS = 86_400_000;
const IN_DAYS = { likelyUnit: "days" };

function parseHeader(line: string): [string, string] {
  const [, name, value = ""] = line.match(/^\s*([\w-]+)\s*[:=](.*)$/s) ?? [];
  if (!name) throw usageError("Write --write-header as NAME:VALUE, such as x-amz-server-side-encryption:AES256.");
  return [name.toLowerCase(), value.trim()];
}

export const addSharedOptions = (command: Command): Command =>
  command
    .option(
      "--bucket <NAME>",
      "An S3 bucket, sqlite:PATH, or gs://, az:// or dynamodb://NAME. Default: $BUCKET_LEASE_BUCKET.",
    )
    .option("--prefix <PATH>", "Where the records are. Default: $BUCKET_LEASE_PREFIX, or bucket-lease/.")
    .option("--endpoint <URL>", "A store other than AWS. Default: $AWS_ENDPOINT_URL[_S3], the profile's.")
    .option("--region <CODE>", "Default without --endpoint: $AWS_REGION, $AWS_DEFAULT_REGION, the profile's.")
    .addOption(new Option("--addressing <STYLE>", "Where a URL names the bucket.").choices(["path", "virtual"]))
    .option("--profile <NAME>", "An AWS profile. Default: $AWS_PROFILE, or default.")
    .option("--sdk-chain", "Take keys from the AWS SDK's whole chain, container and instance roles included.")
    .addOption(new RepeatableOption("--write-header <NAME:VALUE>", "A header that writes must have.", parseHeader))
    .addOption(durationOption("--timeout <TIME>", "The limit for one store operation.").default(10_000, "10s"))
    .addOption(
      durationOption("--retention <TIME>", "That of the prefix's clients. Default: $BUCKET_LEASE_RETENTION.", IN_DAYS),
    )
    .option("--json", "Print one JSON document. Errors and notices go to standard error, one object a line.");

const SCHEMES = ["s3", "gs", "az", "dynamodb"] as const;
/** Of a store on a server. */
export type RemoteScheme = (typeof SCHEMES)[number];
export type Scheme = RemoteScheme | "sqlite";

/** For a store whose endpoint is settled already, with the profile taken into account. */
const NO_VARIABLES = { [VARIABLES]: {} };

/** Each throws if the name is invalid, and sends nothing. */
const NAME_CHECKS: Record<RemoteScheme, (name: string) => Store> = {
  s3: (bucket) => s3({ bucket, region: "us-east-1", ...NO_VARIABLES }),
  gs: (bucket) => gcs({ bucket, token: "unused", ...NO_VARIABLES }),
  az: (container) => azure({ container, connectionString: "UseDevelopmentStorage=true" }),
  dynamodb: (table) => dynamodb({ table, region: "us-east-1", ...NO_VARIABLES }),
};
/** The options that only some stores take. Ignoring one could send requests where the user did not mean. */
const ONLY_FOR: [flag: string, field: keyof SharedFlags, ...schemes: Scheme[]][] = [
  ["--endpoint", "endpoint", ...SCHEMES],
  ["--addressing", "addressing", "s3"],
  ["--write-header", "writeHeader", "s3"],
  ["--region", "region", "s3", "dynamodb"],
  ["--profile", "profile", "s3", "dynamodb"],
  ["--sdk-chain", "sdkChain", "s3", "dynamodb"],
];

const namedBucket = (flags: SharedFlags) => (flags.bucket ?? placeVar("BUCKET_LEASE_BUCKET"))?.trim();

/** A bare name, or none, is S3's. */
export function schemeOf(flags: SharedFlags): Scheme {
  const bucket = namedBucket(flags) ?? "";
  return isSqlite(bucket) ? "sqlite" : (SCHEMES.find((scheme) => bucket.startsWith(`${scheme}://`)) ?? "s3");
}

/** As a user writes it. */
export const spelt = (scheme: Scheme): string => (scheme === "sqlite" ? "sqlite:" : `${scheme}://`);

/** The name alone, or a file's path. */
export function bucketOf(flags: SharedFlags): string {
  const [bucket, scheme] = [namedBucket(flags), schemeOf(flags)];
  if (bucket === undefined) {
    throw usageError("Name the bucket with --bucket, or set BUCKET_LEASE_BUCKET. For a file, give sqlite:leases.db.");
  }
  if (scheme === "s3" && /^(?!s3:|https?:)\w+:\/\/|^[.~]*\//.test(bucket)) {
    throw usageError(
      "The bucket's URL must start with s3://, gs://, az:// or dynamodb://, and a file's path with sqlite:.",
    );
  }
  if (scheme !== "sqlite") NAME_CHECKS[scheme](bucket);
  for (const [flag, field, ...schemes] of ONLY_FOR) {
    if (flags[field] !== undefined && !schemes.includes(scheme))
      throw usageError(`${flag} is not for ${spelt(scheme)}. Remove it.`);
  }
  return scheme === "sqlite" ? sqlitePath(bucket) : bucket.replace(/^\w+:\/\/|\/$/g, "");
}

/** With its final slash. */
export function prefixOf(flags: SharedFlags): string {
  const prefix = flags.prefix ?? placeVar("BUCKET_LEASE_PREFIX") ?? "bucket-lease/";
  if (/^\s*\w+:\/\//.test(prefix)) {
    throw usageError(
      "The prefix is a URL. Give only the path in the bucket: for s3://b/app/, --bucket b --prefix app/.",
    );
  }
  // Throws if the prefix is invalid.
  new Leases({ store: memory(), prefix });
  return prefix.replace(/\/?$/, "/");
}

/** In milliseconds. */
export function retentionOf(flags: SharedFlags): number | undefined {
  const variable = "BUCKET_LEASE_RETENTION";
  const text = flags.retention === undefined ? placeVar(variable) : undefined;
  const retention = text === undefined ? flags.retention : parseDuration(variable, text, IN_DAYS);
  // Throws if it is out of range.
  if (retention !== undefined) new Leases({ store: memory(), retention });
  return retention;
}

/**
 * At a terminal AWS_REGION is the user's usual region, and a wrong guess is refused by name: it cannot reach another
 * bucket. It says nothing about a store named by --endpoint, though, and R2 refuses AWS's regions.
 */
export function locationOf(flags: SharedFlags, profile: Profile) {
  let { endpoint, region } = flags;
  if (endpoint === undefined) {
    const { url, ignored } = awsEndpoint(schemeOf(flags), profile.settings.ignore_configured_endpoint_urls);
    endpoint = url ?? (ignored ? undefined : profile.endpoint(schemeOf(flags)));
    region ??= placeVar("AWS_REGION") ?? placeVar("AWS_DEFAULT_REGION") ?? profile.settings.region;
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
  namedBucket(flags) !== undefined && bucketOf(flags).endsWith("--x-s3");

/** Runtimes apply these to `fetch`, and not all of them to `node:http`. */
const hasProxy = (): boolean =>
  ["http_proxy", "https_proxy", "all_proxy"].some((name) => envVar(name) ?? envVar(name.toUpperCase()));

type Sending = Pick<Parameters<typeof s3>[0], "fetch" | "transport">;

async function openOnAws(flags: SharedFlags, bucket: string, sending: Sending): Promise<Store> {
  const profile = await loadProfile(flags.profile);
  const location = { ...locationOf(flags, profile), ...NO_VARIABLES };
  const isTable = schemeOf(flags) === "dynamodb";
  const addressing = isTable ? undefined : (flags.addressing ?? addressingOf(profile, { bucket, ...location }));
  if (isTable && location.endpoint === undefined && flags.region === undefined) {
    throw usageError(
      "Say where the table is: --region. AWS_REGION and a profile's region are not used, since they differ between " +
        "machines, and a table of the same name in another region excludes nobody.",
    );
  }
  if (location.endpoint === undefined && location.region === undefined) {
    const where = "--region for AWS, or --endpoint for another store";
    throw usageError(`Say where the bucket is: ${where}.${profile.skippedSection}${sqliteHint(bucket)}`);
  }
  const shared = { ...location, ...sending, credentials: await findCredentials(flags, profile) };
  if (isTable) return dynamodb({ table: bucket, ...shared });
  return s3({ bucket, addressing, writeHeaders: Object.fromEntries(flags.writeHeader ?? []), ...shared });
}

async function openStore(flags: SharedFlags, bucket: string, sending: Sending): Promise<Store> {
  const { endpoint } = flags;
  if (schemeOf(flags) === "sqlite") return openSqlite(bucket);
  if (schemeOf(flags) === "az") return azure({ container: bucket, ...azureSettings(endpoint), ...sending });
  if (schemeOf(flags) === "gs") return gcs({ bucket, endpoint, ...googleSettings(endpoint), ...sending });
  return openOnAws(flags, bucket, sending);
}

interface Extras {
  label?: string;
  fetch?: typeof fetch;
  onQueued?(ahead: number): void;
}

export async function connect(flags: SharedFlags, extras: Extras = {}) {
  const [bucket, prefix, retention, timeout] = [bucketOf(flags), prefixOf(flags), retentionOf(flags), flags.timeout];
  const transport = extras.fetch || hasProxy() ? undefined : nodeHttp();
  const store = await openStore(flags, bucket, { fetch: extras.fetch, transport });
  const leases = new Leases({
    store,
    prefix,
    timeout,
    retention,
    label: extras.label,
    onEvent({ type, message, ahead = 0 }) {
      if (type === "queued") extras.onQueued?.(ahead);
      if (type === "warning") printNotice(flags.json, String(message), { event: "warning" });
    },
  });
  return { scheme: schemeOf(flags), bucket, store, leases, prefix, retention, timeout };
}
export type Connection = Awaited<ReturnType<typeof connect>>;
