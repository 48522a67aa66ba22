// Deploys the example as its template says, onto MinIO: the zip in an empty folder, and a session limited to the role.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AwsClient } from "aws4fetch";
import { unzipSync } from "fflate";
import { parse } from "yaml";
import { spawnNode } from "../support/children.mjs";
import { startProxy } from "../support/proxy.mjs";

const example = (path) => new URL(`../../worker/lambda-edge/${path}`, import.meta.url);

/** The template's resources. Its tags, such as !Sub, are read as plain values. */
export function resources(bucketName) {
  const text = readFileSync(example("template.yaml"), "utf8").replaceAll(/\$\{BucketName\}/g, bucketName);
  return parse(text, { logLevel: "error" }).Resources;
}

export const rolePolicy = (bucketName) =>
  resources(bucketName).Role.Properties.Policies.find(({ PolicyName }) => PolicyName === "bucket").PolicyDocument;

/** Temporary credentials that may do only what `policy` allows. */
export async function assumeRole(minio, policy) {
  const sts = new AwsClient({ ...minio.credentials, region: minio.region, service: "sts" });
  const response = await sts.fetch(minio.endpoint, {
    method: "POST",
    headers: { "content-type": "application/x-www-form-urlencoded", connection: "close" },
    body: String(new URLSearchParams({ Action: "AssumeRole", Version: "2011-06-15", Policy: JSON.stringify(policy) })),
  });
  const xml = await response.text();
  assert.equal(response.status, 200, xml);
  const field = (name) => xml.match(`<${name}>(.*?)<`)[1];
  return {
    accessKeyId: field("AccessKeyId"),
    secretAccessKey: field("SecretAccessKey"),
    sessionToken: field("SessionToken"),
  };
}

export const makeZip = (t, args) => spawnNode(t, example("build.mjs"), { args }).exited;

export function originRequest(uri) {
  const s3 = { authMethod: "none", customHeaders: {}, domainName: "bucket.s3.example", path: "/site" };
  const headers = { host: [{ key: "Host", value: s3.domainName }] };
  return { clientIp: "203.0.113.7", method: "GET", uri, querystring: "", headers, origin: { s3 } };
}

export async function deploy(t, minio, { ttl = "5 min" } = {}) {
  const bucket = await minio.newBucket();
  const proxy = await startProxy(bucket);
  const folder = mkdtempSync(join(tmpdir(), "bucket-lease-lambda-"));
  t.after(() => proxy.stop().then(() => rmSync(folder, { recursive: true })));

  const { Function: lambda, Distribution } = resources(bucket.name);
  const zip = join(folder, lambda.Properties.CodeUri);
  const settings = { bucket: bucket.name, region: minio.region, endpoint: proxy.endpoint, ttl, out: zip };
  const made = await makeZip(
    t,
    Object.entries(settings).map(([name, value]) => `--${name}=${value}`),
  );
  assert.equal(made.code, 0, made.stderr);
  for (const [name, bytes] of Object.entries(unzipSync(readFileSync(zip)))) writeFileSync(join(folder, name), bytes);
  rmSync(zip);

  const role = await assumeRole(minio, rolePolicy(bucket.name));
  const { Origins, DefaultRootObject } = Distribution.Properties.DistributionConfig;
  const pageKey = `${Origins[0].OriginPath.slice(1)}/${DefaultRootObject}`;

  /** One execution environment, in a region that is not the bucket's. */
  function instance() {
    const child = spawnNode(t, new URL("runtime.mjs", import.meta.url), {
      args: [lambda.Properties.Handler],
      cwd: folder,
      env: { AWS_REGION: "ap-south-1" },
    });
    /** Gives what the handler returned or threw, and the line that it logged. */
    async function invoke({ uri = `/${DefaultRootObject}`, credentials = role, timeoutMs = 120_000, event } = {}) {
      const logged = child.messages.length;
      child.send({
        event: event ?? { Records: [{ cf: { config: { eventType: "origin-request" }, request: originRequest(uri) } }] },
        timeoutMs,
        env: {
          AWS_ACCESS_KEY_ID: credentials.accessKeyId,
          AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
          AWS_SESSION_TOKEN: credentials.sessionToken,
        },
      });
      const { ending } = await child.next((message) => message.ending);
      return { ...child.messages.slice(logged).find((message) => message.outcome), ...ending };
    }
    return { ...child, invoke };
  }

  return { bucket, proxy, role, pageKey, instance, page: () => bucket.text(pageKey) };
}
