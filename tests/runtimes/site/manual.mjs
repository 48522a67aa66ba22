import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { inCheckout, MANIFEST } from "../../../scripts/release/checkout.mjs";
import { checkLinks } from "../../../www/site/links.mjs";
import { render } from "../../../www/site/manual.mjs";
import { spawnProgram } from "../../support/children.mjs";
import { home, visit } from "./visitor.mjs";

const go = (page, path) => page.goto(`${home}${path}`);

/** Clicks the first link of the page's own text that ends so, and waits for its page. */
async function follow(page, ending) {
  const link = page.locator(`main a[href$="${ending}"]`).first();
  const address = await link.evaluate(({ href }) => href);
  await link.click();
  await page.waitForURL(address);
}

export function manualTests() {
  test("the landing page's install line works as it is shown", async (t) => {
    const { page } = await visit(t, "#bucket");
    const line = await page.locator("#install").textContent();
    const cwd = mkdtempSync(join(tmpdir(), "bucket-lease-visitor-"));
    t.after(() => rmSync(cwd, { recursive: true }));
    writeFileSync(join(cwd, "package.json"), "{}");
    const env = { no_proxy: home.hostname, npm_config_offline: "true", npm_config_cache: join(cwd, "cache") };
    const use = `node -p 'typeof require("bucket-lease").Leases'`;
    const { stdout, stderr } = await spawnProgram(t, "sh", { args: ["-c", `${line} && ${use}`], cwd, env }).exited;
    assert.match(stdout, /\nfunction\n$/, stderr);
  });

  test("search finds afterCrash in the manual, and leads to its meaning in the reference", async (t) => {
    const { page, errors } = await visit(t, "manual/index.html");
    await page.getByRole("combobox").fill("afterCrash");
    await page.locator(`pagefind-searchbox a[href*="/manual/"]`).first().waitFor();
    await page.locator(`pagefind-searchbox a[href*="/reference/"][href$="#aftercrash"]`).first().click();
    await page.locator("section.tsd-member:has(> #aftercrash)", { hasText: "ABANDONED" }).waitFor();
    await page.getByRole("link", { name: "Manual" }).click();
    await page.locator("h2#manual").waitFor();
    assert.deepEqual(errors, []);
  });

  test("the pages are listed as in the README, and a long one lists its contents", async (t) => {
    const { page } = await visit(t, "manual/index.html");
    const chapters = await page.locator("#manual + ol a").allTextContents();
    assert.deepEqual(await page.locator(".pages a").allTextContents(), chapters);
    await go(page, "manual/protocol.html");
    assert.equal(await page.locator("main a[rel=next]").textContent(), chapters[chapters.indexOf("Protocol") + 1]);
    const sections = await page.locator("main h2").allTextContents();
    assert.ok(sections.length > 3);
    assert.deepEqual(await page.locator(".contents a").allTextContents(), sections);
  });

  test("the reference has every entry, and a link to the types leads to its name there", async (t) => {
    const { page } = await visit(t, "manual/commits.html");
    const link = page.getByRole("link", { name: "Lease.commit", exact: true }).first();
    assert.equal(await link.getAttribute("href"), "../reference/interfaces/bucket-lease.Lease.html#commit");

    await go(page, "reference/index.html");
    const entries = Object.keys(MANIFEST.exports).filter((path) => path !== "./package.json");
    const listed = await page.locator(".tsd-member-summary-name").allTextContents();
    assert.deepEqual(listed.sort(), entries.map((path) => MANIFEST.name + path.slice(1)).sort());
    // Its settings have no type of their own.
    await go(page, "reference/functions/bucket-lease.s3.html");
    await page.locator(".tsd-parameter h5", { hasText: "endpoint" }).first().waitFor();
  });

  test("the manual leads to the Worker, Lambda@Edge and Merkle log examples, and on to their code", async (t) => {
    const { page } = await visit(t, "about:blank");
    for (const [chapter, example, file] of [
      ["runtimes", "worker", "src/counter.ts"],
      ["runtimes", "worker/lambda-edge", "template.yaml"],
      ["commits", "examples/merkle-log", "sequencer.ts"],
    ]) {
      await go(page, `manual/${chapter}.html`);
      await follow(page, `${example}/index.html`);
      await follow(page, `${file}.html`);
      assert.equal(
        await page.locator("main pre").textContent(),
        readFileSync(inCheckout(`${example}/${file}`), "utf8"),
      );
    }
  });

  test("a link to a file, a page or an anchor that is not there fails the build", () => {
    for (const file of ["../worker/gone.ts", "../pkg/gone.ts"]) {
      assert.throws(() => render("docs/a.md", `[it](${file})`, new Set()), /docs\/a\.md links to .*gone\.ts/);
    }
    const site = (address) =>
      new Map([
        ["a/b.html", `<a class="x" href="${address}">`],
        ["c.html", '<h2 id="here">'],
      ]);
    checkLinks(site("../c.html#here"));
    for (const dead of ["c.html", "../c.html#gone", "#here"]) assert.throws(() => checkLinks(site(dead)), /nowhere/);
  });

  test("at 390 px, tables and the reference are read with no sideways scroll", async (t) => {
    const { page } = await visit(t, "about:blank", { viewport: { width: 390, height: 720 } });
    for (const path of [
      "manual/CHANGELOG.html",
      "manual/performance.html",
      "reference/classes/bucket-lease.Leases.html",
    ]) {
      await go(page, path);
      await page.locator("h1").waitFor();
      const faults = await page.evaluate(() => {
        const scrolls = (each) => each.scrollWidth > each.clientWidth && each.clientWidth > 0;
        const isNarrow = (each) => each.matches("td") && each.textContent && each.clientWidth < 300;
        const all = [...document.querySelectorAll("html, table, td, pre, .tsd-signature")];
        return all.filter((each) => scrolls(each) || isNarrow(each)).map((each) => each.outerHTML.slice(0, 80));
      });
      assert.deepEqual(faults, [], path);
      assert.ok((await page.locator("td, .tsd-signature").count()) > 0, path);
    }
  });
}
