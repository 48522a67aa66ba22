import type { Keys, Secret } from "#core";
import { optional, required } from "../base/arguments.js";
import { hasCode, invalid, quoted } from "../base/errors.js";
import type { Credentials, Token } from "../base/types.js";
import { failed, type Reply } from "../driver/backend.js";

const EXPIRY_MARGIN_MS = 5 * 60_000;

/** Answers the core's request for credentials. `refresh` means that the store found the last ones expired. */
export type Ask = (refresh: boolean) => Reply | Promise<Reply>;
type Provider = (hint: { forceRefresh: boolean }) => Credentials | Promise<Credentials>;

/** Picks the three strings: a provider's object may carry anything else. */
function fixedCredentials(given: Credentials): Credentials {
  if (typeof given !== "object" || given === null) {
    throw invalid("`credentials` must be { accessKeyId, secretAccessKey }, or a function that gives them.");
  }
  return {
    accessKeyId: required("credentials.accessKeyId", given.accessKeyId, "string"),
    secretAccessKey: required("credentials.secretAccessKey", given.secretAccessKey, "string"),
    sessionToken: optional("credentials.sessionToken", given.sessionToken ?? undefined, "string"),
  };
}

function fromEnvironment(): Reply {
  let variables: Record<string, string | undefined> = {};
  try {
    const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = globalThis.process.env;
    variables = {
      accessKeyId: AWS_ACCESS_KEY_ID,
      secretAccessKey: AWS_SECRET_ACCESS_KEY,
      sessionToken: AWS_SESSION_TOKEN,
    };
  } catch {
    // A browser or a Worker has no `process`, and Deno may deny access.
  }
  if (variables.accessKeyId && variables.secretAccessKey) return { answer: { credentials: variables } };
  const failure =
    "There are no credentials. Pass `credentials` to the store, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. " +
    "Lambda with SnapStart, containers and EC2 set no such variables: there, pass a provider from the AWS SDK.";
  return failed("INVALID", failure);
}

function providerFailed(what: string, error: unknown): Reply {
  if (hasCode(error, "INVALID")) return failed("INVALID", error.message);
  // Its message could quote a secret, as JSON.parse's does.
  const name = quoted(error instanceof Error ? error.name : typeof error);
  return failed("UNAVAILABLE", `The ${what} provider threw ${name}. Call it by itself to see why.`);
}

function fromProvider(provider: Provider): Ask {
  let cached: { answer: { credentials: Credentials }; until: number } | undefined;

  const ask = async (forceRefresh: boolean): Promise<Reply> => {
    try {
      // The AWS SDK's providers keep a cache of their own, and this is their word for bypassing it.
      const given = await provider({ forceRefresh });
      cached = { answer: { credentials: fixedCredentials(given) }, until: Number(given.expiration) - EXPIRY_MARGIN_MS };
      return cached;
    } catch (error) {
      return providerFailed("credentials", error);
    }
  };

  return (refresh) => (!refresh && cached && Date.now() < cached.until ? cached : ask(refresh));
}

/** The core's setting for `given`, and how to answer if it asks. */
export function keySource(given: Credentials | Provider | undefined): [Secret<Keys>, Ask] {
  if (typeof given === "function") return ["ask", fromProvider(given)];
  return [given === undefined ? "ask" : { fixed: fixedCredentials(given) }, fromEnvironment];
}

/** The same for a token. */
export function tokenSource(given: Token | undefined): [Secret<string> | null, Ask] {
  const ask: Ask = async () => {
    try {
      const sessionToken = required("token()", typeof given === "function" ? await given() : given, "string");
      return { answer: { credentials: { sessionToken } } };
    } catch (error) {
      return providerFailed("token", error);
    }
  };
  if (given === undefined) return [null, ask];
  return [typeof given === "function" ? "ask" : { fixed: required("token", given, "string") }, ask];
}
