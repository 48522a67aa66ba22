import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { startBrowser } from "../support/browser.mjs";
import { until } from "../support/wait.mjs";
import { button, overflowsSideways, startSite, visit } from "./site.mjs";

let browser;
let site;
before(async () => {
  [browser, site] = await Promise.all([startBrowser(), startSite()]);
});
after(() => Promise.all([browser?.close(), site?.stop()]));

const story = (page) => page.locator("#story").innerText();
const told = (page, pattern) =>
  until(`the story to match ${pattern}`, async () => (await story(page)).match(pattern), { interval: 200 });
const stateOf = (page, worker, state) => page.locator(`.lane[data-worker=${worker}] .state`, { hasText: state });
const logged = (page, pattern) => page.locator("#requests tr", { hasText: pattern });

/** The stored value and the counters, all at one moment. */
function snapshot(page) {
  return page.evaluate(() => {
    const text = (id) => document.getElementById(id).textContent;
    const counter = (name) => ({
      value: Number(text(`${name}-value`)),
      accepted: Number(text(`${name}-accepted`).match(/\d+/)),
      verdict: text(`${name}-verdict`),
    });
    const record = text("record").startsWith("{") ? JSON.parse(text("record")) : {};
    return { record, fenced: counter("fenced"), unfenced: counter("unfenced") };
  });
}

async function countsOn(page, by = 2) {
  const target = (await snapshot(page)).fenced.value + by;
  await until("the count to rise", async () => (await snapshot(page)).fenced.value >= target, { interval: 200 });
  const now = await snapshot(page);
  assert.equal(now.fenced.value, now.fenced.accepted);
  assert.equal(now.fenced.value, now.record.value);
  return now;
}

/** On a starved machine the others can sleep through the whole pause, and then there is no stale write to see. */
async function pauseUntilRefused(page) {
  await until(
    "a pause that outlasts the lease",
    async () => {
      await button(page, "Pause the holder").click();
      // The story starts afresh with the freeze, so an earlier try’s ending cannot be taken for this one’s.
      await page.locator(".state", { hasText: "frozen" }).waitFor();
      const [ending] = await told(page, /refuses it|late write is accepted/);
      return ending === "refuses it" && /falls from/.test(await story(page));
    },
    { timeout: 120_000 },
  );
}

describe("the simulation", { concurrency: 5 }, () => {
  test("the first screen says what this is and how to get it, and leads to the docs", async (t) => {
    const { page, errors } = await visit(t, browser, site.urls[0], { viewport: { width: 1280, height: 720 } });
    for (const text of [
      "with no server",
      "the bucket refuses a holder",
      "npm install",
      "leases.withLease",
      "Pause the holder",
    ]) {
      const { y, height } = await page.getByText(text).first().boundingBox();
      assert.ok(y + height <= 720, text);
    }
    await button(page, "Pause the holder").click();
    const { y, height } = await page.locator("#story").boundingBox();
    assert.ok(y + height <= 720, "the story is brought into view");

    await page.getByRole("link", { name: "Install it" }).click();
    await page.locator("h2#install").waitFor();
    await page.getByRole("link", { name: "Guarantees" }).first().click();
    await page.getByRole("heading", { name: "Not promised" }).waitFor();
    assert.deepEqual(errors, []);
  });

  test("a crowd reaches the same count both ways, and update needs fewer requests", async (t) => {
    const { page, errors } = await visit(t, browser, new URL("#crowd", site.urls[0]), {
      viewport: { width: 320, height: 667 },
    });
    await page.getByLabel("Callers").selectOption("10");
    await page.getByText("Both reached 10.").waitFor();
    const figure = async (id) => Number.parseFloat(await page.locator(`#${id}`).innerText());
    assert.deepEqual([await figure("lease-count"), await figure("update-count")], [10, 10]);
    assert.ok((await figure("update-requests")) <= 4 && (await figure("lease-requests")) >= 30);
    assert.ok((await figure("lease-time")) >= 0.4);
    assert.equal(await page.locator(".served").count(), 20);
    assert.equal(await overflowsSideways(page), false);
    assert.deepEqual(errors, []);
  });

  test("a paused holder corrupts the unfenced counter and bounces off the fenced one", async (t) => {
    const { page, errors, requests } = await visit(t, browser, site.urls[0], { reducedMotion: "no-preference" });
    const first = await countsOn(page);
    assert.equal(first.unfenced.verdict, "Correct so far");

    assert.equal(await logged(page, /412$/).filter({ visible: true }).count(), 0);

    // All of it happens while the log is held still.
    await page.getByLabel("Hold still").check();
    const held = await page.locator("#requests").textContent();
    await pauseUntilRefused(page);
    assert.equal(await page.locator("#requests").textContent(), held);
    await page.getByLabel("Hold still").uncheck();
    const [, sleeper] = await told(page, /(\w+) wakes up/);
    assert.ok((await logged(page, /a takeover.*200$/).count()) > 0);
    assert.ok((await logged(page, new RegExp(`${sleeper}PUT counter.jsonfenced.*If-Match: \\w{6}412`)).count()) > 0);
    const shown = await snapshot(page);
    assert.equal(shown.record.value, shown.fenced.value);
    await page.locator(`.lane[data-worker=${sleeper}] .refused`).waitFor();

    const { record, fenced, unfenced } = await countsOn(page, 1);
    assert.ok(record.token > first.record.token);
    assert.ok(record.history.some(({ label, end }) => label === sleeper && end === "expired"));
    assert.match(fenced.verdict, /stale writes? refused/);
    assert.ok(unfenced.value < unfenced.accepted);
    assert.match(unfenced.verdict, new RegExp(`^${unfenced.accepted - unfenced.value} increments? lost`));
    await page
      .locator(".term", { hasText: String(record.token).slice(-3) })
      .first()
      .waitFor();

    // The counters now differ, and the story must give each its own number.
    await pauseUntilRefused(page);
    const [, toUnfenced, toFenced] = await told(page, /write (\d+) to the unfenced counter and (\d+) to the fenced/);
    const [, from, to, wiped] = await told(page, /falls from (\d+) to (\d+)\. .* wiping out (\d+)/);
    assert.deepEqual([to, Number(wiped), Number(from) > Number(to)], [toUnfenced, from - to + 1, true]);
    await told(page, new RegExp(`write of ${toFenced} fails`));

    assert.deepEqual(errors, []);
    const hosts = requests.map((request) => new URL(request.url()).host).filter(Boolean);
    assert.deepEqual([...new Set(hosts)], [site.urls[0].host]);
  });

  test("a lost reply, a skewed clock, a kill and an outage lose no fenced increment", async (t) => {
    const { page, errors } = await visit(t, browser, site.urls[0]);
    await button(page, "Lose a reply").click();
    await told(page, /reply is lost[\s\S]*finds its own write id/);
    assert.equal(await logged(page, /PUT counter.json.*lost/).count(), 1);

    await button(page, "Skew a clock").click();
    const [, signed, answered] = await told(page, /signed its last read at (\S+), and the store answered at (\S+)\./);
    const minutes = (Date.parse(`2000-01-01T${signed}Z`) - Date.parse(`2000-01-01T${answered}Z`)) / 60_000;
    assert.equal((Math.round(minutes) + 1440) % 1440, 10);
    await button(page, "Fix the clock").click();
    await told(page, /clock is right again/);

    const alive = await countsOn(page, 1);
    await button(page, "Kill the holder").click();
    const [, killed] = await told(page, /(\w+) is killed[\s\S]*takes over/);
    assert.ok((await countsOn(page, 1)).record.token > alive.record.token);

    await button(page, "Take store down").click();
    await logged(page, /503$/).first().waitFor();
    assert.equal(await button(page, "Pause the holder").getAttribute("aria-disabled"), "true");
    await stateOf(page, killed, "waiting").waitFor();
    await button(page, "Restore the store").click();
    await countsOn(page, 1);
    assert.deepEqual(errors, []);
  });

  test("a write that meets an outage gets an outcome, and its term stays one bar", async (t) => {
    const { page } = await visit(t, browser, site.urls[0]);
    await button(page, "Pause the holder").click();
    await told(page, /freezes/);
    await button(page, "Take store down").click();
    const [, value] = await told(page, /unfenced write of (\d+) fails/);
    await told(page, /stands down.*EXPIRED/);
    await button(page, "Restore the store").click();
    await told(page, new RegExp(`write of ${value} (is accepted|throws|fails its condition)`));
    await countsOn(page, 1);
    const bars = await page.locator(".term").allTextContents();
    assert.deepEqual(bars, [...new Set(bars)]);
  });

  test("left alone, all three workers take turns", async (t) => {
    const { page, errors } = await visit(t, browser, site.urls[0]);
    for (const worker of ["Ash", "Birch", "Cedar"]) {
      await page.locator(`.lane[data-worker=${worker}] .term`).first().waitFor({ state: "attached", timeout: 120_000 });
    }
    assert.ok((await countsOn(page, 1)).record.history.some(({ end }) => end === "released"));
    assert.deepEqual(errors, []);
  });

  test("workers whose script does not load are not counted down to a restart", async (t) => {
    const { page, context } = await visit(t, browser, new URL("#bucket", site.urls[0]));
    await context.route(/assets\/worker-/, (route) => route.abort());
    await page.getByRole("link", { name: "Simulation" }).click();
    await told(page, /script did not load.*Start over/);
    for (const worker of ["Ash", "Birch", "Cedar"]) await stateOf(page, worker, /^failed$/).waitFor();
  });

  test("it fits a phone and works by keyboard alone", async (t) => {
    const options = { viewport: { width: 320, height: 667 }, colorScheme: "dark" };
    const { page, errors } = await visit(t, browser, site.urls[0], options);
    const first = await countsOn(page, 1);

    async function tabTo(id, key = "Tab") {
      for (let presses = 0; presses < 20; presses++) {
        await page.keyboard.press(key);
        const focus = await page.evaluate(() => {
          const { activeElement } = document;
          return { id: activeElement.id, outline: getComputedStyle(activeElement).outlineStyle };
        });
        assert.equal(focus.outline, "solid", `focus is visible on #${focus.id}`);
        if (focus.id === id) return;
      }
      assert.fail(`${key} does not reach #${id}`);
    }

    await tabTo("pause");
    await page.locator("#pause[aria-disabled=false]").waitFor();
    await page.keyboard.press("Enter");
    await told(page, /freezes/);
    assert.equal(await page.locator(":focus").getAttribute("id"), "pause");
    for (const id of ["kill", "lose", "skew", "outage", "reads"]) await tabTo(id);
    assert.equal(await page.locator("#requests .routine:visible").count(), 0);
    await page.keyboard.press("Space");
    assert.ok((await page.locator("#requests .routine:visible").count()) > 0);
    await told(page, /refuses it|late write is accepted/);
    assert.equal(await overflowsSideways(page), false);
    const spills = await page
      .locator(".log .scroller, .counter, .verdict")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className));
    assert.deepEqual(spills, []);

    await tabTo("restart", "Shift+Tab");
    await page.keyboard.press("Enter");
    const { record } = await countsOn(page, 1);
    assert.ok(record.token > first.record.token + 1000, "a new store, whose first token is the time");

    await tabTo("bucket-link", "Shift+Tab");
    await page.keyboard.press("Enter");
    await page.locator("#settings").waitFor();
    await tabTo("join");
    assert.equal(await overflowsSideways(page), false);
    await page.goBack();
    assert.ok((await countsOn(page, 1)).record.token - record.token < 100, "the same run goes on");
    assert.deepEqual(errors, []);
  });
});
