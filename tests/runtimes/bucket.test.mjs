import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { startBrowser } from "../support/browser.mjs";
import { startProxy } from "../support/proxy.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { button, overflowsSideways, startSite, visit } from "./site.mjs";

const RECORD = "bucket-lease/leases/browser-demo.json";
const MARKUP = "<img src=x><b>one</b>";

let browser;
let site;
let minio;
let allowed;
let blocked;
before(async () => {
  [browser, site] = await Promise.all([startBrowser(), startSite()]);
  [allowed, blocked] = site.urls.map((url) => new URL("#bucket", url));
  minio = await startMinio({ env: { MINIO_API_CORS_ALLOW_ORIGIN: allowed.origin } });
});
after(() => Promise.all([browser?.close(), site?.stop(), minio?.stop()]));

async function fill(page, { endpoint, region, bucket, credentials }) {
  await page.getByLabel("Bucket", { exact: true }).fill(bucket);
  await page.getByLabel("Region").fill(region);
  await page.getByLabel("Endpoint").fill(endpoint);
  await page.getByLabel("Access key ID").fill(credentials.accessKeyId);
  await page.getByLabel("Secret access key").fill(credentials.secretAccessKey);
}

const hasRole = (page, role) => page.locator("#role", { hasText: role }).waitFor();
const problem = (page, heading) => page.getByRole("alert").getByRole("heading", { name: heading }).waitFor();
/** Chromium logs every 404 and 412, which are ordinary answers here. */
const unexpected = (errors) => errors.filter((error) => !/responded with a status of (404|412)/.test(error));

describe("use my bucket", { concurrency: 4 }, () => {
  test("two tabs elect one leader on MinIO, and the other takes over when it closes", async (t) => {
    const bucket = await minio.newBucket();
    const { page: first, context, errors, requests } = await visit(t, browser, allowed);
    await first.getByText("Use temporary keys").waitFor();
    await fill(first, bucket.options);
    await first.getByLabel("This tab’s name").fill(MARKUP);
    await button(first, "Join the election").click();
    await hasRole(first, "is the leader");
    assert.equal(await first.locator("#leader").textContent(), MARKUP);

    const [second] = await Promise.all([context.waitForEvent("page"), button(first, "Open another tab").click()]);
    await hasRole(second, "standing by");
    await second.locator("#leader", { hasText: MARKUP }).waitFor();
    const earlier = await until("a count", async () => {
      const record = await bucket.json(RECORD);
      return record.value > 0 && record;
    });

    const { accessKeyId, secretAccessKey } = bucket.options.credentials;
    for (const page of [first, second]) {
      const fields = await page.locator("input").evaluateAll((inputs) => inputs.map(({ value }) => value));
      const session = await page.evaluate(() => ({ ...sessionStorage }));
      const stored = await context.storageState({ indexedDB: true });
      const everything = JSON.stringify([fields, session, stored, page.url(), await page.content()]);
      for (const key of [accessKeyId, secretAccessKey]) assert.ok(!everything.includes(key));
    }

    await first.close();
    await hasRole(second, "is the leader");
    await second.locator("#terms tr", { hasText: `${earlier.token}${MARKUP}expired` }).waitFor();
    assert.equal(await second.locator("#bucket-view img, #bucket-view b").count(), 0);
    await until(
      "the count to go on",
      async () => Number(await second.locator("#shared-count").innerText()) > earlier.value,
    );

    await button(second, "Leave and forget the keys").click();
    await hasRole(second, "Not connected");
    const last = await until("the release", async () => {
      const record = await bucket.json(RECORD);
      return record.token > earlier.token && record.history.at(-1).token === record.token && record;
    });
    assert.equal(last.history.at(-1).end, "released");
    assert.equal(await second.locator(":focus").getAttribute("id"), "field-key");
    assert.deepEqual(await bucket.keys(), ["bucket-lease/check.json", RECORD]);
    assert.deepEqual(unexpected(errors), []);

    // MinIO allows any header, so the rule for other stores is checked against what was really sent.
    const [rule] = JSON.parse(await second.locator("#cors-rule").textContent());
    const signed = requests.flatMap(
      (request) =>
        request
          .headers()
          .authorization?.match(/SignedHeaders=([^,]+)/)[1]
          .split(";") ?? [],
    );
    assert.ok(signed.includes("if-match"));
    assert.deepEqual(
      [...new Set(signed)].filter((name) => !rule.AllowedHeaders.includes(name)),
      ["host"],
    );
  });

  test("a CORS failure is named, and shows the rule to paste", async (t) => {
    const bucket = await minio.newBucket();
    const options = { viewport: { width: 375, height: 667 }, permissions: ["clipboard-read", "clipboard-write"] };
    const { page, errors } = await visit(t, browser, blocked, options);
    await fill(page, bucket.options);
    await page.keyboard.press("Enter");
    await problem(page, "The browser blocked");
    assert.match(await page.locator("#problem-message").innerText(), /CORS rule/);
    assert.equal(await overflowsSideways(page), false);

    await button(page, "Copy the rule").click();
    await page.getByText("Copied.").waitFor();
    const [rule] = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
    assert.deepEqual(rule.AllowedOrigins, [blocked.origin]);
    for (const name of ["ETag", "Date"]) assert.ok(rule.ExposeHeaders.includes(name));
    assert.ok(errors.some((error) => error.includes("blocked by CORS policy")));
    assert.deepEqual(
      errors.filter((error) => !/blocked by CORS policy|net::ERR_FAILED|status of 40\d/.test(error)),
      [],
    );
    assert.deepEqual(await bucket.keys(), []);
  });

  test("wrong settings are named, and can be put right", async (t) => {
    const bucket = await minio.newBucket();
    const { page } = await visit(t, browser, allowed);
    const { credentials } = bucket.options;
    const mistakes = {
      "A setting needs correcting": { endpoint: bucket.endpoint.replace("http://", "") },
      "refused the keys": { credentials: { ...credentials, secretAccessKey: "not-the-secret" } },
      "not where the bucket is": { bucket: "no-such-bucket" },
    };
    for (const [heading, mistake] of Object.entries(mistakes)) {
      await fill(page, { ...bucket.options, ...mistake });
      await button(page, "Join the election").click();
      await problem(page, heading);
      assert.doesNotMatch(await page.locator("#problem").innerText(), /`|timeout/);
      assert.equal(await page.locator("#cors").isVisible(), false);
    }
    await fill(page, bucket.options);
    await button(page, "Join the election").click();
    await hasRole(page, "is the leader");
    await page.locator("#problem").waitFor({ state: "hidden" });
  });

  test("an address where nothing answers is named with its field, and not blamed on CORS", async (t) => {
    const bucket = await minio.newBucket();
    const closed = await startProxy(bucket);
    await closed.stop();
    const { page } = await visit(t, browser, allowed);
    for (const endpoint of [closed.options.endpoint, bucket.endpoint.replace("http:", "https:")]) {
      await fill(page, { ...bucket.options, endpoint });
      await button(page, "Join the election").click();
      await page.locator("#problem-message", { hasText: new URL(endpoint).origin }).waitFor();
      const message = await page.locator("#problem").innerText();
      assert.match(message, endpoint.startsWith("https") ? /Endpoint.*http:\/\// : /does not answer[\s\S]*Endpoint/);
      assert.doesNotMatch(message, /CORS|timeout|`/);
      assert.equal(await page.locator("#cors").isVisible(), false);
    }
  });

  test("an attempt can be cancelled or corrected, and keys that cannot write stay in the form", async (t) => {
    const bucket = await minio.newBucket();
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    const { page } = await visit(t, browser, allowed);
    await fill(page, proxy.options);
    await page.getByLabel("This tab’s name").fill("   ");
    await button(page, "Join the election").click();
    assert.equal(await page.locator("#field-label:invalid").count(), 1);
    assert.equal(await page.locator("#role").textContent(), "Not connected");
    await page.getByLabel("This tab’s name").fill("mine");

    const hang = proxy.rule({ answer: "hang" });
    await button(page, "Join the election").click();
    await button(page, "Cancel").click();
    assert.equal(await page.locator("#role").textContent(), "Not connected");
    await button(page, "Join the election").click();
    await hasRole(page, "Connecting");
    hang.remove();

    proxy.rule({ method: "PUT", answer: { status: 403, headers: { "access-control-allow-origin": allowed.origin } } });
    await button(page, "Join the election").click();
    await problem(page, "refused the keys");
    assert.equal(await page.getByLabel("Secret access key").inputValue(), bucket.options.credentials.secretAccessKey);
  });

  test("an outage is shown as one, and leaving during it forgets the keys at once", async (t) => {
    const bucket = await minio.newBucket();
    const proxy = await startProxy(bucket);
    t.after(() => proxy.stop());
    const { page, context } = await visit(t, browser, allowed);
    await fill(page, proxy.options);
    await button(page, "Join the election").click();
    await hasRole(page, "is the leader");

    await page.evaluate(() => {
      globalThis.realOpen = globalThis.open;
      globalThis.open = () => null;
    });
    await button(page, "Open another tab").click();
    proxy.outage("drop");
    await problem(page, "stopped answering");
    await hasRole(page, "cut off");
    assert.deepEqual(await page.locator("#joined-heading, #leader").allTextContents(), ["Reconnecting", "unknown"]);
    assert.doesNotMatch(await page.locator("#bucket-view").innerText(), /CORS/);
    assert.equal(await page.getByText("blocked the new tab").isVisible(), true);

    // The new tab asks for the keys only after this one has left.
    const [second] = await Promise.all([
      context.waitForEvent("page"),
      page.evaluate(() => {
        globalThis.open = globalThis.realOpen;
        for (const id of ["open-tab", "leave"]) document.getElementById(id).click();
      }),
    ]);
    assert.equal(await page.locator("#role").textContent(), "Not connected");
    assert.equal(await page.getByLabel("Secret access key").inputValue(), "");
    await second.waitForLoadState("networkidle");
    assert.equal(await second.getByLabel("Bucket", { exact: true }).inputValue(), "");
  });
});
