// No profile here has a region without an endpoint, so a setting that is missed cannot send a request to AWS.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { startMinio } from "../support/servers.mjs";
import { cli } from "./cli.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const minio = await startMinio();
const { name: bucket, endpoint, options } = await minio.newBucket();
const { accessKeyId, secretAccessKey } = options.credentials;
const KEYS = `aws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n`;
const ENDPOINT = `endpoint_url = ${endpoint}\n`;

// The package as installed, with no AWS SDK beside it.
const installed = mkdtempSync(join(tmpdir(), "bucket-lease-cli-"));
for (const file of ["package.json", "dist/cli.js", "dist/index.js", "dist/node.js"])
  cpSync(join(ROOT, file), join(installed, file));
after(() => Promise.all([minio.stop(), rmSync(installed, { recursive: true })]));

function status({ config = "", credentials = `[default]\n${KEYS}`, args = [], env, cwd = installed }) {
  const HOME = mkdtempSync(join(installed, "home-"));
  mkdirSync(join(HOME, ".aws"));
  writeFileSync(join(HOME, ".aws/config"), config);
  writeFileSync(join(HOME, ".aws/credentials"), credentials);
  const variables = { HOME, AWS_CONFIG_FILE: undefined, AWS_SHARED_CREDENTIALS_FILE: undefined, ...env };
  return cli(["status", `--bucket=${bucket}`, ...args], variables, { script: join(installed, "dist/cli.js"), cwd });
}

const printKeys = join(installed, "keys.json");
writeFileSync(printKeys, JSON.stringify({ Version: 1, AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey }));
const byProcess = (name) => ({ config: `[default]\n${ENDPOINT}${name} = cat ${printKeys}\n`, credentials: "" });
const KEY_VARIABLES = { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };

// Enough to get past "Say where the bucket is", and no place on AWS.
const NO_SUCH_REGION = { AWS_REGION: "nowhere" };

const WORKS = {
  "plain keys": { config: `[default]\n${ENDPOINT}` },
  "even indents, and an empty setting": { config: `[default]\n  cli_pager =\n  ${ENDPOINT}` },
  "even indents, and a nested setting": { config: ` [default]\n\ts3 =\n\t\taddressing_style = path\n\t${ENDPOINT}` },
  "another service's endpoint beside a skipped section": {
    config: `[other]\n${ENDPOINT}[default]\nsqs =\n  endpoint_url = x\n${ENDPOINT}`,
  },
  "lines that end in CR": { config: `[default]\r${ENDPOINT}` },
  "keys in the config file": { config: `[profile p]\n${ENDPOINT}${KEYS}`, args: ["--profile=p"] },
  "names in capitals": {
    config: `[default]\nENDPOINT_URL = ${endpoint}\n`,
    credentials: `[default]\nAWS_ACCESS_KEY_ID=${accessKeyId}\nAWS_SECRET_ACCESS_KEY=${secretAccessKey}\n`,
  },
  colons: { config: `[default]\nendpoint_url: ${endpoint}\n`, credentials: `[default]\n${KEYS.replaceAll(" =", ":")}` },
  "a name with a space, saved on Windows": {
    config: `\ufeff[profile  "my p"] # mine\nservices = m\n\n[services m]\ns3 =\n  ${ENDPOINT}`.replaceAll(
      "\n",
      "\r\n",
    ),
    credentials: `[my p]\n${KEYS}`,
    env: { AWS_PROFILE: "my p" },
  },
  "an empty profile": {
    config: "[profile p]\n",
    args: [`--endpoint=${endpoint}`],
    env: { AWS_PROFILE: "p", ...KEY_VARIABLES },
  },
  "virtual addressing where only a path fits": { config: `[default]\n${ENDPOINT}s3 =\n  addressing_style = virtual\n` },
  "a credential process, with the SDK": { ...byProcess("credential_process"), cwd: ROOT },
};

const REFUSED = {
  "--profile typo": [{ config: `[default]\n${ENDPOINT}`, args: ["--profile=typo"] }, /typo, from --profile, does not/],
  "AWS_PROFILE=typo, though variables say all": [
    { env: { AWS_PROFILE: "typo", AWS_ENDPOINT_URL: endpoint, ...KEY_VARIABLES } },
    /typo, from AWS_PROFILE, does not exist/,
  ],
  "[p] in the config file": [{ config: `[p]\n${ENDPOINT}`, args: ["--profile=p"] }, /add \[profile p\]/],
  "[p] in both files": [
    { config: `[p]\n${ENDPOINT}`, credentials: `[p]\n${KEYS}`, args: ["--profile=p"] },
    /write \[profile p\]/,
  ],
  "[profile p] in both files": [
    { config: `[profile p]\n${ENDPOINT}`, credentials: `[profile p]\n${KEYS}`, args: ["--profile=p"] },
    /write \[p\]/,
  ],
  "[p] in the config file, with a region": [
    { config: `[p]\n${ENDPOINT}`, credentials: `[p]\n${KEYS}`, args: ["--profile=p"], env: NO_SUCH_REGION },
    /write \[profile p\], not \[p\]/,
  ],
  "[Default]": [{ config: `[Default]\n${ENDPOINT}`, env: NO_SUCH_REGION }, /write \[default\], not \[Default\]/],
  "endpoint-url": [{ config: `[default]\nendpoint-url = ${endpoint}\n` }, /has endpoint-url, which/],
  "a variable's name": [{ config: `[default]\nAWS_ENDPOINT_URL_S3=${endpoint}\n` }, /has aws_endpoint_url_s3/],
  "no equals sign": [{ config: `[default]\nendpoint_url ${endpoint}\n` }, /has endpoint_url, which/],
  "an endpoint under an empty setting": [{ config: `[default]\ncli_pager =\n  ${ENDPOINT}` }, /under "cli_pager ="/],
  "a service's endpoint that is not nested": [
    { config: `[default]\nservices = m\n[services m]\n  s3 =\n  ${ENDPOINT}` },
    /indented under "s3 ="/,
  ],
  "a title that is not closed": [{ config: `[default]\n[profile p\n${ENDPOINT}` }, /Line 2 of .*config/],
  "no title": [{ config: ENDPOINT }, /Line 1 of .*config/],
  "a missing services section": [{ config: `[default]\nservices = m\n${ENDPOINT}` }, /needs \[services m\]/],
  "a nested name in capitals": [{ config: `[default]\ns3 =\n  ENDPOINT_URL = ${endpoint}\n` }, /"endpoint_url ="/],
  "a nested colon": [{ config: `[default]\ns3 =\n  endpoint_url: ${endpoint}\n` }, /"endpoint_url ="/],
  "addressing_style outside s3": [{ config: `[default]\n${ENDPOINT}addressing_style = path\n` }, /indented under/],
  "an unknown addressing_style": [
    { config: `[default]\n${ENDPOINT}s3 =\n  addressing_style = dns\n` },
    /path, virtual/,
  ],
  "an endpoint that is turned off": [
    { config: `[default]\n${ENDPOINT}ignore_configured_endpoint_urls = true\n` },
    /Say where the bucket is/,
  ],
  "half of the keys": [
    { config: `[default]\n${ENDPOINT}`, credentials: `[default]\naws_secret_access_key = ${secretAccessKey}\n` },
    /aws_access_key_id is not set in the profile default/,
  ],
  "UTF-16": [{ config: Buffer.from(`\ufeff[default]\n${ENDPOINT}`, "utf16le") }, /config is not UTF-8/],
  "a role, without the SDK": [{ config: `[default]\n${ENDPOINT}role_arn = r\n` }, /npm install @aws-sdk\/credential-p/],
  "capitals that the SDK would miss": [{ ...byProcess("CREDENTIAL_PROCESS"), cwd: ROOT }, /"credential_process ="/],
};

describe("AWS's files", { concurrency: 2 }, () => {
  for (const [name, setup] of Object.entries(WORKS)) {
    test(`works: ${name}`, async () => {
      const { code, stderr } = await status(setup);
      assert.equal(code, 0, stderr);
    });
  }

  for (const [name, [setup, message]] of Object.entries(REFUSED)) {
    test(`refuses: ${name}`, async () => {
      const { code, stderr } = await status(setup);
      assert.equal(code, 112, stderr);
      assert.match(stderr, message);
      assert.ok(!stderr.includes(secretAccessKey));
    });
  }

  test("addressing_style and a session token reach the request, and --addressing overrides", async () => {
    // Stands in for the network, since a name that starts with the bucket's does not resolve to loopback.
    const spy = join(installed, "spy.cjs");
    writeFileSync(
      spy,
      'fetch = require("node:http").request = (url, { headers }) => { console.log(url, headers["x-amz-security-token"]); process.exit(); };',
    );
    const sent = async (...args) => {
      const config = "[default]\naws_session_token = t\ns3 =\n  addressing_style = virtual\n";
      const env = { NODE_OPTIONS: `--require "${spy}"` };
      return (await status({ config, env, args: ["a", "--endpoint=http://store.invalid", ...args] })).stdout;
    };
    assert.equal(await sent(), `http://${bucket}.store.invalid/bucket-lease/leases/a.json t\n`);
    assert.equal(await sent("--addressing=path"), `http://store.invalid/${bucket}/bucket-lease/leases/a.json t\n`);
  });
});
