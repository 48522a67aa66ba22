import { optional, options, required } from "../base/arguments.js";
import type { Credentials, Sending, Store, Token } from "../base/types.js";
import { keySource, tokenSource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";
import { endpointVariables } from "./variables.js";

/**
 * A bucket on Google Cloud Storage. Give `credentials` or `token`.
 *
 * Each poll downloads the whole record. Each read has a URL of its own, to get past Google's cache, so in a browser
 * each has a preflight. Google serves an object that has no Cache-Control with one of its own. If another program wrote
 * that object, a read gives the served value and an update keeps it.
 */
export function gcs(
  settings: {
    /** The bucket's name. "gs://name" works too. */
    bucket: string;
    /**
     * A regional or private endpoint of the XML API. The default is STORAGE_EMULATOR_HOST, which needs no credentials
     * and means http if it has no scheme, and then Google's own.
     */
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
