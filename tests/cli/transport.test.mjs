import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { KEYS, listen } from "../stores/serve.mjs";
import { cli, envOf } from "./cli.mjs";

const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
const NO_PROXY = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, undefined]));

test("requests go through node:http, unless a proxy variable is set", async (t) => {
  let agent;
  const server = createServer(({ headers, url }, response) => {
    agent = headers["user-agent"];
    if (url.includes("list-type"))
      response.end("<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>");
    else response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
  });
  const endpoint = `http://${await listen(t, server)}`;
  const env = { ...envOf({ options: { bucket: "b", endpoint } }, KEYS), ...NO_PROXY, NODE_USE_ENV_PROXY: undefined };
  async function agentWith(variables) {
    agent = undefined;
    const { code, stderr } = await cli(["status", "job"], { ...env, ...variables });
    assert.equal(code, 1, stderr);
    return agent;
  }

  assert.equal(await agentWith({ https_proxy: "" }), "bucket-lease");
  for (const name of PROXY_VARIABLES) assert.match(await agentWith({ [name]: endpoint }), /^(node|undici)$/, name);
});
