import { optional, options, required } from "../base/arguments.js";
import type { Sending, Store, Token } from "../base/types.js";
import { tokenSource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";

/**
 * A container on Azure Blob Storage. Give `connectionString`, or `endpoint` with one of `sas`, `accountKey` and
 * `token`. No variable is read. A connection string, endpoint, SAS or key may have up to 8 KiB.
 *
 * A key is INVALID if Azure would alter it: one with a backslash, U+FFFE or U+FFFF, or a segment that ends with a dot.
 * So a lease whose name ends with a dot cannot commit. Azure takes only identifiers as metadata names, so `my-name` is
 * stored as `esc_my_2dname`.
 *
 * A commit is INVALID, and changes nothing, if it would write an archived blob, delete one that has snapshots, or
 * change one under Azure's own lease. With a hierarchical namespace, so is one whose key is a folder or lies under a
 * blob.
 */
export function azure(
  settings: {
    /** The container's name. "az://name" works too. */
    container: string;
    /** As the portal shows it, with an account key or a SAS in it. */
    connectionString?: string | undefined;
    /**
     * The account's URL, such as https://account.blob.core.windows.net, or a SAS URL, which also gives `sas`. A
     * `-secondary` endpoint is refused.
     */
    endpoint?: string | undefined;
    /**
     * It needs the permissions `rwdl`, and `t` to update blobs that have tags. An account SAS also needs the resource
     * types `co`.
     */
    sas?: string | undefined;
    /** Behind a custom domain, use a connection string instead, since the signature needs the account's name. */
    accountKey?: string | undefined;
    /** For the scope https://storage.azure.com/.default, and the role Storage Blob Data Contributor. */
    token?: Token | undefined;
  } & Sending,
): Store {
  const given = options("azure", settings, `container connectionString endpoint sas accountKey token ${SENDING}`);
  const [token, ask] = tokenSource(given.token);
  const azure = {
    container: required("container", given.container, "string"),
    connectionString: optional("connectionString", given.connectionString, "string"),
    endpoint: optional("endpoint", given.endpoint, "string"),
    sas: optional("sas", given.sas, "string"),
    accountKey: optional("accountKey", given.accountKey, "string"),
    token,
  };
  return httpStore({ azure }, given, ask);
}
