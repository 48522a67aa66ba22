import { optional, options, required } from "../base/arguments.js";
import type { Credentials, Sending, Store, Token } from "../base/types.js";
import { keySource, tokenSource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { endpointVariables } from "./variables.js";

/** A bucket on Google Cloud Storage. Give `credentials` or `token`. */
export function gcs(
  settings: {
    bucket: string;
    /** A regional or private endpoint. Default: STORAGE_EMULATOR_HOST, which needs no credentials, then Google's own. */
    endpoint?: string | undefined;
    /** An HMAC key, or a provider of one. */
    credentials?: Credentials | (() => Credentials | Promise<Credentials>) | undefined;
    /** With the scope devstorage.read_write, or a wider one. */
    token?: Token | undefined;
  } & Sending,
): Store {
  const given = options("gcs", settings, `bucket endpoint credentials token ${SENDING}`);
  const [keys, askForKeys] = keySource(given.credentials);
  const [token, askForToken] = tokenSource(given.token);
  const gcs = {
    bucket: required("bucket", given.bucket, "string"),
    endpoint: optional("endpoint", given.endpoint, "string"),
    variables: endpointVariables(given, ["STORAGE_EMULATOR_HOST"]),
    // The AWS_* variables are not Google's.
    credentials: given.credentials === undefined ? null : keys,
    token,
  };
  return httpStore({ gcs }, given, token ? askForToken : askForKeys);
}
