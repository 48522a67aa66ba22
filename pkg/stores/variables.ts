// The variables by which vendors' SDKs find an endpoint. The core chooses among them.
import { VARIABLES, type Variables } from "../base/internal.js";

export const awsVariables = (service: string) => [
  "AWS_ENDPOINT_URL",
  `AWS_ENDPOINT_URL_${service}`,
  "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
];

/** Reads nothing if the store's `settings` have an endpoint. */
export function endpointVariables(settings: { endpoint?: unknown; [VARIABLES]?: Variables }, names: string[]) {
  if (settings[VARIABLES]) return settings[VARIABLES];
  const { Deno } = globalThis as { Deno?: { permissions: { querySync(what: object): { state: string } } } };
  const found: Variables = {};
  for (const variable of settings.endpoint === undefined ? names : []) {
    // A program that may not read a variable is not configured by it.
    if (Deno && Deno.permissions.querySync({ name: "env", variable }).state !== "granted") continue;
    // A browser or a Worker has no `process`.
    found[variable] = globalThis.process?.env?.[variable] ?? "";
  }
  return found;
}
