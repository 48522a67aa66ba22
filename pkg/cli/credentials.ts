// Keys from variables or a profile, or from the AWS SDK's providers where the user has installed them.
import { createRequire } from "node:module";
import { join } from "node:path";
import { type Credentials, LeaseError } from "bucket-lease";
import { messageOf, usageError } from "./exit.js";
import { quote } from "./output.js";
import type { Profile } from "./profile.js";
import { envVar } from "./variables.js";

export interface CredentialFlags {
  profile?: string;
  sdkChain?: true;
}
export type Provider = () => Promise<Credentials>;
type ProviderFactory = (settings: { profile?: string }) => Provider;

const KEY_SETTINGS = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
const KEY_VARIABLES = KEY_SETTINGS.map((name) => name.toUpperCase());
const PROVIDERS = "@aws-sdk/credential-providers";
/** Each second choice comes with any of the SDK's clients. */
const FROM_PROFILE = { [PROVIDERS]: "fromIni", "@aws-sdk/credential-provider-ini": "fromIni" };
const FROM_CHAIN = { [PROVIDERS]: "fromNodeProviderChain", "@aws-sdk/credential-provider-node": "defaultProvider" };

/** Under `npx` or a global install, this file is outside the project that has the SDK. */
function loadProvider(candidates: Record<string, string>): ProviderFactory | undefined {
  for (const from of [import.meta.url, join(process.cwd(), "package.json")]) {
    for (const [name, factory] of Object.entries(candidates)) {
      try {
        return createRequire(from)(name)[factory];
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
      }
    }
  }
  return undefined;
}

/** `names` are those of the key id, the secret and the session token. */
function plainKeys(names: string[], get: (name: string) => string | undefined, where = ""): Provider | undefined {
  const [accessKeyId, secretAccessKey, sessionToken] = names.map(get);
  if (!accessKeyId && !secretAccessKey) return undefined;
  const quoted = names.find((name) => /^["']/.test(get(name) ?? ""));
  if (quoted)
    throw usageError(`${quoted}${where} begins with a quote, which would be sent as part of it. Remove the quotes.`);
  if (accessKeyId && secretAccessKey) return async () => ({ accessKeyId, secretAccessKey, sessionToken });
  throw usageError(`${names[accessKeyId ? 1 : 0]} is not set${where}. Set both keys, or neither.`);
}

/** Key variables override AWS_PROFILE, as in AWS's CLI. Only --sdk-chain or a profile leads to a metadata address. */
export async function findCredentials(flags: CredentialFlags, profile: Profile): Promise<Provider> {
  const { sdkChain: chain } = flags;
  const { settings, missedBySdk } = profile;
  const fromProfile = () => plainKeys(KEY_SETTINGS, (key) => settings[key], ` in the profile ${quote(profile.name)}`);
  // With a role, a profile's keys only serve to assume it.
  const plain =
    !chain && ((!flags.profile && plainKeys(KEY_VARIABLES, envVar)) || (!settings.role_arn && fromProfile()));
  if (plain) return plain;

  const named = flags.profile !== undefined || envVar("AWS_PROFILE") !== undefined;
  const source = chain ? "--sdk-chain" : profile.title;
  const none = "There are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  const factory = loadProvider(chain ? FROM_CHAIN : FROM_PROFILE);
  if (!factory) {
    const install = `the AWS SDK's providers: npm install ${PROVIDERS}`;
    const others = `Roles, SSO and credential processes need ${install}`;
    throw usageError(
      chain
        ? `${source} needs ${install}`
        : `${named ? `${source} has no keys` : none}.${profile.skippedSection} ${others}`,
    );
  }
  if (missedBySdk)
    throw usageError(`${profile.title} needs "${missedBySdk} =" in lower case, with = and no indent, for the AWS SDK.`);
  const provider = factory(chain && !named ? {} : { profile: profile.name });
  // Called once here, because the library hides what a provider throws.
  await provider().catch((error: unknown) => {
    const message = messageOf(error);
    if (!chain && !named && /^Could not resolve|could not be found/.test(message)) {
      throw usageError(`${none}, or pass --profile, or --sdk-chain for a machine's role.`);
    }
    // A credential process's output and command line can hold secrets.
    const why = message.replace(/(Command failed).*/s, "$1.").replace(/[\w+/=]{32,}/g, "…");
    throw new LeaseError("DENIED", `${source} gave no credentials. ${why.slice(0, 400)}`);
  });
  return provider;
}
