// Runs the built command with none of this machine's cloud settings.
import { fileURLToPath } from "node:url";
import { spawnNode } from "../support/children.mjs";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

const inherited = Object.keys(process.env).filter((name) =>
  /^(AWS|AZURE|BUCKET_LEASE|CLOUDSDK|GOOGLE|GS|STORAGE)_/.test(name),
);
export const CLEAN_ENV = {
  ...Object.fromEntries(inherited.map((name) => [name, undefined])),
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** The variables that point the command at a bucket or a proxy. */
export const envOf = ({ options }, credentials = options.credentials) => ({
  BUCKET_LEASE_BUCKET: options.bucket,
  AWS_ENDPOINT_URL: options.endpoint,
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
});

export const start = (t, args, env, { script = CLI, ...options } = {}) =>
  spawnNode(t, script, { args, env: { ...CLEAN_ENV, ...env }, ...options });

export const cli = (args, env, options) => start(null, args, env, options).exited;

export async function json(args, env) {
  const { code, stdout, stderr } = await cli([...args, "--json"], env);
  if (!stdout) throw new Error(`${args.join(" ")} exited with ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

/** With each finding under its check's name, and the names of those that failed. */
export async function doctor(env, ...args) {
  const { code, stdout, stderr } = await cli(["doctor", "--json", "--timeout=60s", ...args], env);
  if (!stdout) throw new Error(stderr);
  const { checks, ...report } = JSON.parse(stdout);
  const failed = checks.filter(({ status }) => status === "fail").map(({ check }) => check);
  return { ...report, ...Object.fromEntries(checks.map((each) => [each.check, each])), checks, failed, code, stdout };
}
