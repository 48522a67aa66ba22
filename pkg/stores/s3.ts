import { oneOf, optional, options, required, strings } from "../base/arguments.js";
import type { Credentials, Sending, Store } from "../base/types.js";
import { keySource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { awsVariables, endpointVariables } from "./variables.js";

/** A bucket on AWS S3, or on any store that speaks its API and enforces conditional writes. */
export function s3(
  settings: {
    bucket: string;
    /** Where the bucket is. Needed unless there is an `endpoint`. AWS_REGION is not read: it says where the code runs. */
    region?: string | undefined;
    /** For stores other than AWS's. Default: AWS_ENDPOINT_URL_S3, then AWS_ENDPOINT_URL, as in the AWS SDK. */
    endpoint?: string | undefined;
    /** With an `endpoint`, the default is "path". */
    addressing?: "path" | "virtual" | undefined;
    /** Keys, or a provider such as the AWS SDK's. By default the AWS_* variables are read for each request. */
    credentials?: Credentials | (() => Credentials | Promise<Credentials>) | undefined;
    /** Headers that the bucket demands on writes, such as x-amz-server-side-encryption. */
    writeHeaders?: Record<string, string> | undefined;
  } & Sending,
): Store {
  const given = options("s3", settings, `bucket region endpoint addressing credentials writeHeaders ${SENDING}`);
  const [credentials, ask] = keySource(given.credentials);
  const s3 = {
    bucket: required("bucket", given.bucket, "string"),
    region: optional("region", given.region, "string"),
    endpoint: optional("endpoint", given.endpoint, "string"),
    addressing: oneOf("addressing", given.addressing, ["path", "virtual"]),
    writeHeaders: strings("writeHeaders", given.writeHeaders),
    variables: endpointVariables(given, awsVariables("S3")),
    credentials,
  };
  return httpStore({ s3 }, given, ask);
}
