import { optional, options, required } from "../base/arguments.js";
import type { Sending, Store, Token } from "../base/types.js";
import { tokenSource } from "./credentials.js";
import { httpStore, SENDING } from "./http-store.js";

/** A container on Azure Blob Storage. Give `connectionString`, or `endpoint` with one of `sas`, `accountKey` and `token`. */
export function azure(
  settings: {
    container: string;
    connectionString?: string | undefined;
    /** The account's URL, such as https://account.blob.core.windows.net, or a SAS URL. */
    endpoint?: string | undefined;
    /** It must allow reading, writing, deleting and listing. */
    sas?: string | undefined;
    accountKey?: string | undefined;
    /** For the scope https://storage.azure.com/.default. */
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
