import assert from "node:assert/strict";
import { test } from "node:test";
import { startProxy } from "../../support/proxy.mjs";
import { ALLOWED, fill, hasRole, join, minio, problem, proxiedBucket, refused } from "./joining.mjs";
import { button, elsewhere, eventually, overflowsSideways, visit } from "./visitor.mjs";

const RECORD = "bucket-lease/leases/browser-demo.json";
const MARKUP = "<img src=x><b>one</b>";

/** Chromium logs every 404 and 412, which are ordinary answers here. */
const unexpected = (errors) => errors.filter((error) => !/responded with a status of (404|412)/.test(error));

export function bucketTests() {
  test("two tabs elect one leader on MinIO, and the other takes over when it closes", async (t) => {
    const bucket = await minio.newBucket();
    const { page: first, errors, requests } = await visit(t, "#bucket");
    await first.getByText("Use temporary keys").waitFor();
    await first.getByLabel("This tab’s name").fill(MARKUP);
    await first.getByLabel("Bucket", { exact: true }).fill(bucket.name);
    await first.getByLabel("Endpoint").fill(bucket.endpoint);
    await first.getByLabel("Access key ID").fill(bucket.options.credentials.accessKeyId);
    await first.getByLabel("Secret access key").fill(bucket.options.credentials.secretAccessKey);
    await button(first, "Join the election").click();
    await first.locator(".leading #leader", { hasText: MARKUP }).waitFor();

    const [second] = await Promise.all([first.waitForEvent("popup"), button(first, "Open another tab").click()]);
    // It is the second that leads, if the first is starved for a ttl.
    await eventually("the tabs to agree on a leader", async () => {
      const [one, other] = await Promise.all(
        [first, second].map((page) => page.locator("#role, #leader").allTextContents()),
      );
      const roles = [one[0], other[0]].sort().join();
      return roles === "This tab is standing by,This tab is the leader" && one[1] === other[1];
    });
    const earlier = await eventually("a count", async () => {
      const record = await bucket.json(RECORD);
      return record.value > 0 && record;
    });

    const { accessKeyId, secretAccessKey } = bucket.options.credentials;
    for (const page of [first, second]) {
      const fields = await page.locator("input").evaluateAll((inputs) => inputs.map(({ value }) => value));
      const stored = await page.evaluate(() => [{ ...sessionStorage }, { ...localStorage }, document.cookie]);
      assert.deepEqual(await page.evaluate(() => indexedDB.databases()), []);
      const everything = JSON.stringify([fields, stored, page.url(), await page.content()]);
      for (const key of [accessKeyId, secretAccessKey]) assert.ok(!everything.includes(key));
    }

    await first.close();
    await hasRole(second, "is the leader");
    await second.locator("#terms", { hasText: MARKUP }).waitFor();
    assert.equal(await second.locator("#bucket-view img, #bucket-view b").count(), 0);
    const count = async () => Number(await second.locator("#shared-count").innerText());
    await eventually("the count to go on", async () => (await count()) > earlier.value);
    const { token, end } = (await bucket.json(RECORD)).history.findLast(({ label }) => label === MARKUP);
    await second.locator("#terms tr", { hasText: `${token}${MARKUP}${end}` }).waitFor();

    await second.setViewportSize({ width: 320, height: 667 });
    const wrapped = await second.locator("#history").evaluate((table) => {
      const wraps = (cell) => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length > 1;
      };
      return [...table.querySelectorAll("th, td")].filter(wraps).map((cell) => cell.textContent);
    });
    assert.deepEqual([...new Set(wrapped)], [MARKUP], "on a small phone, only the name wraps");
    assert.equal(await overflowsSideways(second), false);

    await button(second, "Leave and forget the keys").click();
    await hasRole(second, "Not connected");
    await eventually("the release", async () => !(await bucket.json(RECORD)).holder);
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

  test("a CORS failure is named, and shows the rule to paste and the setting for MinIO", async (t) => {
    const bucket = await minio.newBucket();
    const { page, errors } = await visit(t, `${elsewhere}#bucket`, { viewport: { width: 375, height: 667 } });
    assert.match(await refused(page, bucket.options), /does not allow this page[\s\S]*CORS rule/);
    assert.ok((await page.locator("#cors").innerText()).includes(`MINIO_API_CORS_ALLOW_ORIGIN=${elsewhere.origin}`));
    assert.equal(await overflowsSideways(page), false);

    await button(page, "Copy the rule").click();
    await page.getByText("Copied.").waitFor();
    const [rule] = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
    assert.deepEqual(rule.AllowedOrigins, [elsewhere.origin]);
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
    const { page } = await visit(t, "#bucket");
    const { credentials } = bucket.options;
    const mistakes = {
      "A setting needs correcting": { endpoint: bucket.endpoint.replace("http://", "") },
      "refused the keys": { credentials: { ...credentials, secretAccessKey: "not-the-secret" } },
      "does not exist": { bucket: "no-such-bucket" },
    };
    for (const [heading, mistake] of Object.entries(mistakes)) {
      const text = await refused(page, { ...bucket.options, ...mistake });
      assert.match(text, new RegExp(`^.*${heading}`));
      assert.doesNotMatch(text, /`|timeout/);
      assert.equal(await page.locator("#cors").isVisible(), false);
    }
    await join(page, bucket.options);
    await hasRole(page, "is the leader");
    await page.locator("#problem").waitFor({ state: "hidden" });
  });

  test("an address where nothing answers is named with its field, and not blamed on CORS", async (t) => {
    const bucket = await minio.newBucket();
    const closed = await startProxy(bucket);
    await closed.stop();
    const { page } = await visit(t, "#bucket");
    for (const endpoint of [closed.options.endpoint, bucket.endpoint.replace("http:", "https:")]) {
      await join(page, { ...bucket.options, endpoint });
      await page.locator("#problem-message", { hasText: new URL(endpoint).origin }).waitFor();
      const message = await page.locator("#problem").innerText();
      assert.match(message, endpoint.startsWith("https") ? /Endpoint.*http:\/\// : /does not answer[\s\S]*Endpoint/);
      assert.doesNotMatch(message, /CORS|timeout|`/);
      assert.equal(await page.locator("#cors").isVisible(), false);
    }
  });

  test("an attempt can be cancelled or corrected, and keys that cannot write stay in the form", async (t) => {
    const proxy = await proxiedBucket(t);
    const { page } = await visit(t, "#bucket");
    await fill(page, proxy.options);
    await page.getByLabel("This tab’s name").fill("   ");
    await button(page, "Join the election").click();
    assert.equal(await page.locator("#field-label:invalid").count(), 1);
    assert.equal(await page.locator("#role").textContent(), "Not connected");
    await page.getByLabel("This tab’s name").fill("mine");

    // In one go, since an attempt that hangs ends by itself.
    const hang = proxy.rule({ key: RECORD, method: "GET", nth: 1, answer: "hang" });
    const roles = await page.evaluate(() =>
      ["join", "cancel", "join"].map((id) => {
        document.querySelector(`#${id}:not([hidden])`).click();
        return document.getElementById("role").textContent;
      }),
    );
    assert.deepEqual(roles, ["Connecting…", "Not connected", "Connecting…"]);
    await hang.arrived;

    proxy.rule({ method: "PUT", answer: { status: 403, headers: ALLOWED } });
    assert.match(await refused(page, proxy.options), /refused the keys/);
    assert.equal(await page.getByLabel("Secret access key").inputValue(), proxy.options.credentials.secretAccessKey);
  });

  test("an outage is shown as one, and leaving during it forgets the keys at once", async (t) => {
    const proxy = await proxiedBucket(t);
    const { page } = await visit(t, "#bucket");
    await join(page, proxy.options);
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
      page.waitForEvent("popup"),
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
}
