// From a request's Idempotency-Key and its scope to the name of a `once` record.
import { parseItem } from "structured-headers";
import { required } from "../base/arguments.js";
import { invalid } from "../base/errors.js";
import { sha256 } from "./digest.js";
import { Problem } from "./problem.js";

const MAX_KEY_LENGTH = 255;
const MAX_SCOPE_LENGTH = 1024;
/** The core knows it too: `forget` looks for a response's object only under such a name. */
const NAME_PREFIX = "bucket-lease.http.";

export function checkScope(scope: string | undefined): void {
  const { length } = required("scope", scope as string, "string");
  if (length > 0 && length <= MAX_SCOPE_LENGTH) return;
  throw invalid(`\`scope\` must be 1 to 1,024 characters, not ${length}. Pass the id of the caller's account.`);
}

function unquoted(field: string): string | undefined {
  // The draft wants quotes, and most clients send none. A comma is how two header lines arrive.
  if (!field.startsWith('"')) return /[^ -~]|[",]/.test(field) ? undefined : field;
  try {
    return parseItem(field)[0] as string;
  } catch {
    return undefined;
  }
}

export function keyOf(request: Request): string {
  const field = request.headers.get("idempotency-key");
  if (field === null) throw new Problem("KEY_MISSING");
  const key = unquoted(field);
  if (!key || key.length > MAX_KEY_LENGTH) throw new Problem("KEY_INVALID");
  return key;
}

/** Hashed, since names show in events and listings, and either part may be a secret. */
export const recordName = async (scope: string, key: string): Promise<string> =>
  NAME_PREFIX + (await sha256(JSON.stringify([scope, key])));
