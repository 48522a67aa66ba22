// Single-use codes, sessions and a limit on tries, all of which end by themselves, and erasing a user.
import { createHmac } from "node:crypto";
import { type Leases, NO_VALUE } from "bucket-lease";

// A secret of your application's.
declare const nameKey: string;

/**
 * A name shows in listings and access logs, and outlasts `erase`, so whatever is personal or secret is hashed first.
 * The hash has a key, since an address or a short code can be guessed from its plain hash.
 */
export function nameOf(folder: string, text: string) {
  return `${folder}/${createHmac("sha256", nameKey).update(text).digest("hex")}`;
}

export async function issueCode(leases: Leases, userId: string) {
  const code = crypto.randomUUID();
  await leases.update(nameOf("codes", code), { keep: "10 min" }, () => userId);
  return code;
}

/**
 * The user, for one caller only, and only in time. A wrong guess stores nothing. After OUTCOME_UNKNOWN the code may be
 * spent, so issue another.
 */
export const redeemCode = (leases: Leases, code: string) => leases.take<string>(nameOf("codes", code));

/**
 * The session, good for another hour. One that has ended stays so. Give `keep` with every write of a session: without
 * it, a write that comes just after the end would store a session that never ends.
 */
export function touchSession(leases: Leases, id: string) {
  return leases.update<{ userId: string }>(nameOf("sessions", id), { keep: "1h" }, (session) => session ?? NO_VALUE);
}

/**
 * The window opens at the first try, and runs by the store's clock. The count stops just past the limit, so later
 * refusals write nothing.
 */
export async function mayTry(leases: Leases, email: string, limit: number) {
  const window = { keep: "15 min", extend: false };
  const tries = await leases.update<number>(nameOf("tries", email), window, (n = 0) => Math.min(n, limit) + 1);
  return tries <= limit;
}

/** List each folder that you use, for leases and jobs alike. After BUSY or any other error, call it again. */
export async function eraseUser(leases: Leases, email: string) {
  for (const folder of ["profile", "tries", "welcome"]) await leases.erase(nameOf(folder, email));
}
