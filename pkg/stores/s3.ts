import { oneOf, optional, options, required, strings } from "../base/arguments.js";
import type { Credentials, Sending, Store } from "../base/types.js";
import { keySource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { awsVariables, endpointVariables } from "./variables.js";

/**
 * A bucket on AWS S3, or on any store that speaks its API and enforces conditional writes.
 *
 * White space around a setting is dropped. What an env file can leave in one is INVALID: quotes, a comment, or a
 * `$VARIABLE` that was not expanded. If the machine's clock is wrong, requests are signed by the store's.
 */
export function s3(
  settings: {
    /** The bucket's name. "s3://name" works too. */
    bucket: string;
    /**
     * Where the bucket is. AWS_REGION is not read, since it says where the code runs. It is needed unless there is an
     * `endpoint`, and then defaults to the region in an AWS host name, "auto" for R2, and otherwise "us-east-1".
     */
    region?: string | undefined;
    /**
     * For stores other than AWS's, and for its FIPS, dual-stack and VPC endpoints. GovCloud and China need none. It may
     * have a path, but not one that goes on past the bucket. A public host name with no scheme means https.
     *
     * The default is AWS_ENDPOINT_URL_S3 and then AWS_ENDPOINT_URL, read when the store is made, unless
     * AWS_IGNORE_CONFIGURED_ENDPOINT_URLS is true.
     */
    endpoint?: string | undefined;
    /**
     * Where a URL names the bucket. The default is "path" with an `endpoint` or a dot in the name, and else "virtual".
     */
    addressing?: "path" | "virtual" | undefined;
    /**
     * Keys, or a provider such as the AWS SDK's. By default AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
     * AWS_SESSION_TOKEN are read for each request. Profiles, container and instance roles, and Lambda with SnapStart
     * need a provider.
     */
    credentials?: Credentials | (() => Credentials | Promise<Credentials>) | undefined;
    /**
     * Headers that the bucket's policy demands on every put and copy, such as `{ "x-amz-server-side-encryption":
     * "aws:kms" }`. Default encryption needs none. With KMS, the credentials also need `kms:GenerateDataKey` and
     * `kms:Decrypt`.
     *
     * There may be 16, each starting with `x-`, with values of up to 2,048 ASCII characters. Those that would change a
     * condition, the signature or an object's metadata are INVALID, and so are customer-provided keys (SSE-C).
     */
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
