// Keys from the environment, or from the AWS SDK's providers where the user has installed them.
import { createRequire } from "node:module";
import { join } from "node:path";
import { type Credentials, LeaseError } from "bucket-lease";
import { messageOf, usageError } from "./exit.js";
import { quote } from "./output.js";
import { envVar } from "./profile.js";

export interface CredentialFlags {
  profile?: string;
  sdkChain?: true;
}
export type Provider = () => Promise<Credentials>;
type ProviderFactory = (settings: { profile?: string }) => Provider;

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

export function chosenProfile(flags: CredentialFlags): string {
  if (flags.profile === "") throw usageError("--profile is empty. Give a profile's name.");
  return flags.profile ?? envVar("AWS_PROFILE") ?? "default";
}

function fromEnvironment(): Provider | undefined {
  const [accessKeyId, secretAccessKey] = [envVar("AWS_ACCESS_KEY_ID"), envVar("AWS_SECRET_ACCESS_KEY")];
  if (!accessKeyId && !secretAccessKey) return undefined;
  if (!accessKeyId || !secretAccessKey) {
    throw usageError(
      `${accessKeyId ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID"} is not set. Set both, or neither.`,
    );
  }
  return async () => ({ accessKeyId, secretAccessKey, sessionToken: envVar("AWS_SESSION_TOKEN") });
}

/** Key variables override AWS_PROFILE, as in AWS's CLI. Only --sdk-chain or a profile leads to a metadata address. */
export async function findCredentials(flags: CredentialFlags): Promise<Provider> {
  const chain = flags.sdkChain;
  const fixed = chain || flags.profile !== undefined ? undefined : fromEnvironment();
  if (fixed) return fixed;

  const profile = chosenProfile(flags);
  const named = flags.profile !== undefined || envVar("AWS_PROFILE") !== undefined;
  const source = chain ? "--sdk-chain" : `The profile ${quote(profile)}`;
  const none = "There are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  const factory = loadProvider(chain ? FROM_CHAIN : FROM_PROFILE);
  if (!factory) {
    const install = `the AWS SDK's providers: npm install ${PROVIDERS}`;
    throw usageError(chain || named ? `${source} needs ${install}` : `${none}. Profiles need ${install}`);
  }
  const provider = factory(chain && !named ? {} : { profile });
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
