import { optional, options, required } from "../base/arguments.js";
import type { Credentials, Sending, Store } from "../base/types.js";
import { keySource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { awsVariables, endpointVariables } from "./variables.js";

/**
 * A DynamoDB table whose keys are the strings `pk` (partition) and `sk` (sort). It holds leases, jobs and values.
 * `objects` and a commit with any change are INVALID. Point its time to live only at `expires_at`, which items have
 * under a `retention`.
 *
 * A record's value or result, steps and progress may have 352 KiB together. More is INVALID, and a step that goes over
 * is not run again. Each renewal writes the whole record, at one write unit a KB.
 *
 * All items under a prefix share a partition key, and so start with 1,000 write units a second: about 10,000 small
 * leases held with a 30 s ttl. DynamoDB may split a partition that stays busy, and prefixes that differ in their first
 * folder do not share one. A throttled request is repeated until `timeout`.
 */
export function dynamodb(
  settings: {
    /** The table's name, and not its ARN. "dynamodb://name" works too. */
    table: string;
    /** Where the table is. Needed unless there is an `endpoint`. AWS_REGION is not read: it says where the code runs. */
    region?: string | undefined;
    /**
     * For FIPS, a VPC endpoint or an emulator. The default is AWS_ENDPOINT_URL_DYNAMODB and then AWS_ENDPOINT_URL,
     * unless AWS_IGNORE_CONFIGURED_ENDPOINT_URLS is true.
     */
    endpoint?: string | undefined;
    /** As for `s3`. They need GetItem, PutItem, DeleteItem and Query, which `bucket-lease policy` prints. */
    credentials?: Credentials | (() => Credentials | Promise<Credentials>) | undefined;
  } & Sending,
): Store {
  const given = options("dynamodb", settings, `table region endpoint credentials ${SENDING}`);
  const [credentials, ask] = keySource(given.credentials);
  const dynamodb = {
    table: required("table", given.table, "string"),
    region: optional("region", given.region, "string"),
    endpoint: optional("endpoint", given.endpoint, "string"),
    variables: endpointVariables(given, awsVariables("DYNAMODB")),
    credentials,
  };
  return httpStore({ dynamodb }, given, ask);
}
