import { optional, options, required } from "../base/arguments.js";
import type { Credentials, Sending, Store } from "../base/types.js";
import { keySource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { awsVariables, endpointVariables } from "./variables.js";

/** A DynamoDB table whose keys are the strings `pk` (partition) and `sk` (sort). It holds leases and tasks, but no objects. */
export function dynamodb(
  settings: {
    table: string;
    /** Where the table is. Needed unless there is an `endpoint`. AWS_REGION is not read: it says where the code runs. */
    region?: string | undefined;
    /** Default: AWS_ENDPOINT_URL_DYNAMODB, then AWS_ENDPOINT_URL, as in the AWS SDK. */
    endpoint?: string | undefined;
    /** Keys, or a provider such as the AWS SDK's. By default the AWS_* variables are read for each request. */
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
