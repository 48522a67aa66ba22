// The settings for Azure and Google, from variables.
import { usageError } from "./exit.js";
import { envVar, placeVar } from "./variables.js";

/** As in `az`, a connection string comes first. With --endpoint it is left out, since it may name another account. */
export function azureSettings(givenEndpoint: string | undefined) {
  const connectionString = givenEndpoint === undefined ? envVar("AZURE_STORAGE_CONNECTION_STRING") : undefined;
  if (connectionString) return { connectionString };
  const account = givenEndpoint === undefined ? placeVar("AZURE_STORAGE_ACCOUNT") : undefined;
  if (givenEndpoint === undefined && !/^[a-z0-9]{3,24}$/i.test(account ?? "")) {
    throw usageError(
      "Say which account: set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT to its name alone, or give " +
        "its URL with --endpoint.",
    );
  }
  const endpoint = givenEndpoint ?? `https://${account}.blob.core.windows.net`;
  if (endpoint.includes("?")) return { endpoint };
  const [accountKey, sas, token] = ["KEY", "SAS_TOKEN", "TOKEN"].map((name) => envVar(`AZURE_STORAGE_${name}`));
  if (accountKey) return { endpoint, accountKey };
  if (sas) return { endpoint, sas };
  if (token) return { endpoint, token };
  throw usageError(
    "There are no credentials. Set AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_TOKEN, or use " +
      "AZURE_STORAGE_CONNECTION_STRING without --endpoint.",
  );
}

export function googleSettings(givenEndpoint: string | undefined) {
  const names = ["GS_ACCESS_KEY_ID", "GS_SECRET_ACCESS_KEY"];
  const [accessKeyId, secretAccessKey] = names.map(envVar);
  if (accessKeyId && secretAccessKey) return { credentials: { accessKeyId, secretAccessKey } };
  if (accessKeyId || secretAccessKey)
    throw usageError(`${names[accessKeyId ? 1 : 0]} is not set. Set both keys, or neither.`);
  const token = envVar("GOOGLE_OAUTH_ACCESS_TOKEN") ?? envVar("CLOUDSDK_AUTH_ACCESS_TOKEN");
  if (token) return { token };
  if (givenEndpoint === undefined && envVar("STORAGE_EMULATOR_HOST")) return {};
  throw usageError(
    `There are no credentials. Set ${names.join(" and ")} to an HMAC key, or GOOGLE_OAUTH_ACCESS_TOKEN to what ` +
      "`gcloud auth print-access-token` prints.",
  );
}
