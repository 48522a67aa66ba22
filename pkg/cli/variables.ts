// The environment's variables, checked by the library's own rules.
import { memory, type Store } from "bucket-lease";
import { SETTINGS, type SettingsReader } from "../base/internal.js";
import { usageError } from "./exit.js";

const core = () => (memory() as Store as Store & SettingsReader)[SETTINGS];

export const envVar = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** For one that says where to go. Throws if an env file has left its quotes or a comment in it. */
export function placeVar(name: string): string | undefined {
  const value = envVar(name);
  if (value !== undefined) core().refuseLeftovers(name, value);
  return value;
}

/** What the library makes of AWS's endpoint variables. `ignore` is the profile's setting, which its variable overrides. */
export function awsEndpoint(service: string, ignore = "") {
  const variables = Object.entries(process.env).filter(([name]) => name.startsWith("AWS_ENDPOINT_URL"));
  return core().awsEndpoint(service.toUpperCase(), {
    ...(Object.fromEntries(variables) as Record<string, string>),
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: envVar("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") ?? ignore,
  });
}

/** A name often comes from a variable. With what an env file left around it, it would be another lease's. */
export function refuseLeftoversInName(name: string): void {
  if (!/^(["']).*\1$|^\s|\s$|\s#\s/s.test(name)) return;
  throw usageError(
    "The name has quotes or white space around it, or a comment, as an env file can leave them. Remove them.",
  );
}
