import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOWED, hasRole, join, minio, problem, proxiedBucket, refused } from "./joining.mjs";
import { bookmark, eventually, inView, scrollingEnds, shown, transcript, visit } from "./visitor.mjs";

/** A browser asks leave for each request with one of these first. */
const isRequest = ({ method }) => method !== "OPTIONS";

export function problemTests() {
  test("a slow store gets one steady notice, until it is quick again", async (t) => {
    const proxy = await proxiedBucket(t);
    const { page } = await visit(t, "#bucket");
    await join(page, proxy.options);
    await hasRole(page, "is the leader");

    const slow = proxy.rule({ when: isRequest, delay: 2300 });
    await problem(page, "The store is slow");
    const from = await bookmark(page);
    const reads = proxy.rule({ method: "GET" });
    await eventually("more slow reads", () => reads.hits >= 3);
    assert.doesNotMatch(await transcript(page, from), /\(none\)/);

    slow.remove();
    await shown(page, /\(none\)/, from);
  });

  for (const [status, code] of [
    [507, "XMinioStorageFull"],
    [500, "InternalError"],
  ]) {
    test(`a store that answers reads, and every write with ${status}, is said to refuse writes`, async (t) => {
      const proxy = await proxiedBucket(t);
      const refusal = proxy.rule({ method: "PUT", answer: { status, code, headers: ALLOWED } });
      const { page } = await visit(t, "#bucket", { viewport: { width: 390, height: 664 } });
      await join(page, proxy.options);
      await page.locator("#problem:visible", { hasText: new RegExp(`refuses writes[^]*${status} "${code}`) }).waitFor();
      await hasRole(page, "cannot lead");

      refusal.remove();
      await hasRole(page, "is the leader");
      await page.locator("#problem").waitFor({ state: "hidden" });
    });
  }

  for (const [status, code] of [
    [503, "SlowDown"],
    [502, "BadGateway"],
  ]) {
    test(`a store that answers ${status} ${code} is quoted, and the address is not blamed`, async (t) => {
      const proxy = await proxiedBucket(t);
      proxy.rule({ when: isRequest, answer: { status, code, headers: ALLOWED } });
      const { page } = await visit(t, "#bucket");
      const text = await refused(page, proxy.options);
      assert.match(text, new RegExp(`^The store is failing\\s+The store answered ${status} "${code}`));
      assert.doesNotMatch(text, /address|Endpoint|CORS/);
    });
  }

  test("a bucket over its quota, a hidden ETag and a 502 that the browser hides each get their causes", async (t) => {
    const proxy = await proxiedBucket(t);
    const { page } = await visit(t, "#bucket");
    const showsRule = () => page.locator("#cors").isVisible();

    const full = await minio.newBucket();
    await minio.mc("quota", "set", `local/${full.name}`, "--size", "1B");
    assert.match(await refused(page, full.options), /^The bucket .* is over its quota\n/);
    assert.equal(await showsRule(), false);

    proxy.rule({ replyHeaders: { "access-control-expose-headers": null } });
    assert.match(await refused(page, proxy.options), /^The store.s reply has no usable ETag\n[\s\S]*ExposeHeaders/);
    assert.equal(await showsRule(), true);

    proxy.outage({ status: 502, headers: { "content-type": "text/html" }, body: "<h1>Bad Gateway</h1>" });
    assert.match(await refused(page, proxy.options), /^.*not allow this page, or is failing\n[\s\S]*CORS rule.*502/);
  });

  test("on a phone, the refusal of read-only keys comes into view", async (t) => {
    const proxy = await proxiedBucket(t);
    const viewport = { width: 390, height: 664 };
    const prepare = (page) => page.emulateMedia({ reducedMotion: "no-preference" });
    const { page } = await visit(t, "#bucket", { viewport, prepare });
    // From here the problem's place is in view and the form's first fields are not.
    await page.locator("#join").evaluate((join) => join.scrollIntoView({ behavior: "instant" }));
    // The first read succeeds, so the form has gone by the time that a write is refused.
    proxy.rule({ method: "PUT", before: () => scrollingEnds(page), answer: { status: 403, headers: ALLOWED } });
    assert.match(await refused(page, proxy.options), /refused the keys/);
    await scrollingEnds(page);
    assert.ok(await inView(page, "#problem"));
  });
}
