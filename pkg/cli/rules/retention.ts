// What `lifecycle --retention` prints for the stores that do not take S3's rules.
import { bucketOf, type RemoteScheme, type SharedFlags } from "../connection.js";
import { print, printJson, printNotice, quote } from "../output.js";

export interface Expiry {
  prefix: string;
  /** For the names of rules. */
  name: string;
  days: number;
  versionDays: number;
}

function azure(flags: SharedFlags, { prefix, name, days, versionDays }: Expiry): void {
  const filters = { blobTypes: ["blockBlob"], prefixMatch: [`${bucketOf(flags)}/${prefix}`] };
  const actions = {
    baseBlob: { delete: { daysAfterModificationGreaterThan: days } },
    version: { delete: { daysAfterCreationGreaterThan: versionDays } },
  };
  // Azure takes only letters and digits.
  const id = `${bucketOf(flags).slice(0, 40)}${name}Retention`.replace(/[^a-z\d]/gi, "");
  printJson({ rules: [{ enabled: true, name: id, type: "Lifecycle", definition: { filters, actions } }] });
  const how = "az storage account management-policy create --account-name ACCOUNT -g GROUP --policy @FILE";
  if (!flags.json) printNotice(false, `This replaces the whole account's lifecycle rules. Apply it with ${how}`);
}

function google(flags: SharedFlags, { prefix, days, versionDays }: Expiry): void {
  const conditions = [{ age: days, isLive: true }, { daysSinceNoncurrentTime: versionDays }];
  const rule = conditions.map((each) => ({
    action: { type: "Delete" },
    condition: { ...each, matchesPrefix: [prefix] },
  }));
  printJson({ rule });
  const how = `gcloud storage buckets update gs://${bucketOf(flags)} --lifecycle-file=FILE`;
  if (!flags.json) printNotice(false, `This replaces the bucket's lifecycle rules. Apply it with ${how}`);
}

/** Each item carries its own time, from its writer's `retention`, so this is the same for every prefix. */
function dynamodb(flags: SharedFlags): void {
  const [TableName, AttributeName] = [bucketOf(flags), "expires_at"];
  const place = Object.entries({ region: flags.region, "endpoint-url": flags.endpoint, profile: flags.profile });
  const words = [
    `aws dynamodb update-time-to-live --table-name ${TableName}`,
    `--time-to-live-specification Enabled=true,AttributeName=${AttributeName}`,
    ...place.flatMap(([flag, value]) => (value === undefined ? [] : `--${flag} ${quote(value.trim())}`)),
  ];
  if (flags.json) printJson({ TableName, TimeToLiveSpecification: { Enabled: true, AttributeName } });
  else print(words.join(" "));
}

export const PRINTERS: Record<Exclude<RemoteScheme, "s3">, (flags: SharedFlags, expiry: Expiry) => void> = {
  az: azure,
  gs: google,
  dynamodb,
};
