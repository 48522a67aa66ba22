import { env } from "cloudflare:workers";
import { HttpError } from "./http.js";
import { leases } from "./leases.js";

type Token = { accessToken: string; expiresAt: number };

const RENEW_EARLY_MS = 60_000;

async function signIn(url: string, signal: AbortSignal): Promise<Token> {
  const response = await fetch(url, {
    method: "POST",
    body: new URLSearchParams({
      grant_type: "client_credentials",
      client_id: env.OAUTH_CLIENT_ID ?? "",
      client_secret: env.OAUTH_CLIENT_SECRET ?? "",
    }),
    signal,
  });
  const grant = await response.json<{ access_token?: string; expires_in?: number }>().catch(() => null);
  if (!response.ok || !grant?.access_token || !grant.expires_in) {
    throw new HttpError(502, `The token endpoint answered ${response.status}, with no access_token and expires_in.`);
  }
  return { accessToken: grant.access_token, expiresAt: Date.now() + grant.expires_in * 1000 };
}

/** One OAuth token for every isolate in every region. When it nears its end, one request fetches the next. */
export function sharedToken() {
  const url = env.OAUTH_URL;
  if (!url) throw new HttpError(501, "Set OAUTH_URL, OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET to use this route.");
  const fresh = (token: Token) => token.expiresAt - Date.now() > RENEW_EARLY_MS;
  // Client credentials can be sent again, so a sign-in may be aborted and rerun. A refresh token that works once may
  // not: see examples/recipes/one-use-token.ts.
  // With cache, most calls send nothing. With maxHold, a sign-in that hangs is aborted and another request gets to try.
  const options = { fresh, cache: "30s", ttl: "10s", maxHold: "10s", wait: "25s" };
  return leases.refresh<Token>("oauth-token", options, (_old, { signal }) => signIn(url, signal));
}
