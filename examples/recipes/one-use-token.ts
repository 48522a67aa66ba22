// An OAuth refresh token that works only once.
//
// Some providers replace the refresh token at each use, and revoke the grant if an old one comes again. A request that
// fails may still have spent the token, so nobody must send it a second time. After a throw or a crash, callers that
// need a new token get ABANDONED: sign in again, and call `storeToken`.
//
// The new token's write is retried while the lease lasts, so a long `ttl` rides out a longer outage. If it still fails,
// the token is in `error.result`. Give that to `rescueToken`, and not to `storeToken`, which could put it over a newer
// one. Values are stored as plain JSON, so keep the prefix private.
import type { Leases } from "bucket-lease";

// Your application's own.
declare function requestToken(refreshToken: string, signal: AbortSignal): Promise<Token>;

type Token = { accessToken: string; refreshToken: string; expiresAt: number };

export function currentToken(leases: Leases) {
  const fresh = ({ expiresAt }: Token) => expiresAt > Date.now() + 60_000;
  return leases.refresh<Token>("oauth/crm", { fresh, afterError: "fail", ttl: "2 min", wait: "30s" }, (old) => {
    if (!old) throw new Error("Sign in, and call storeToken.");
    // Not the run's signal, which aborts when the store is out of reach and would throw away the only copy of the reply.
    return requestToken(old.refreshToken, AbortSignal.timeout(20_000));
  });
}

/** After the first sign-in, and after the one that ABANDONED calls for. */
export async function storeToken(leases: Leases, token: Token) {
  await leases.update<Token>("oauth/crm", () => token);
  // Only now, or a caller in between would send the spent token.
  await leases.forget("oauth/crm", { kind: "lease" });
}

/** For a token that came back in `error.result`. It stores nothing if anyone has replaced `spent` since. */
export async function rescueToken(leases: Leases, spent: string, token: Token) {
  let rescued = false;
  await leases.update<Token>("oauth/crm", (stored) => {
    rescued = stored?.refreshToken === spent;
    return rescued || !stored ? token : stored;
  });
  if (rescued) await leases.forget("oauth/crm", { kind: "lease" });
}
