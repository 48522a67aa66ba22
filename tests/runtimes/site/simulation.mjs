import assert from "node:assert/strict";
import { test } from "node:test";
import { bookmark, eventually, home, inView, overflowsSideways, shown, transcript, visit } from "./visitor.mjs";

const WORKERS = ["Ash", "Birch", "Cedar"];
const OUTCOME = "(is accepted|throws|fails its condition)";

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

/** Waits for another increment, and checks what must hold at any moment. */
async function countsOn(page) {
  const before = await snapshot(page);
  const now = await eventually("the count to rise", async () => {
    const now = await snapshot(page);
    return now.fenced.value > before.fenced.value && now;
  });
  assert.deepEqual([now.fenced.accepted, now.record.value], [now.fenced.value, now.fenced.value]);
  const lost = now.unfenced.accepted - now.unfenced.value;
  assert.match(now.unfenced.verdict, lost > 0 ? new RegExp(`^${lost} increments? lost`) : /^Correct so far/);
  return now;
}

/** A fault can become impossible just as its button is pressed. Gives the bookmark of the press that counted. */
async function press(page, id, input = () => page.locator(`#${id}`).click()) {
  const from = await bookmark(page);
  await eventually(`#${id} to be pressed`, async () => {
    await input();
    return (await transcript(page, from)).includes(`press: ${id}`);
  });
  return from;
}

/** Who froze, and what it was about to write to each counter. */
async function frozen(page, from) {
  const [, sleeper, unfenced, fenced] = await shown(page, /(\w+) freezes.* write (\d+) to (?:both|.* and (\d+))/, from);
  return { sleeper, unfenced, fenced: fenced ?? unfenced };
}

/** Pauses the holder, and gives the story up to the outcome of its write. */
async function pause(page, input) {
  const from = await press(page, "pause", input);
  const writes = await frozen(page, from);
  const ending = `(late write is accepted|${writes.sleeper}’s (fenced )?write of ${writes.fenced} ${OUTCOME})`;
  const [story] = await shown(page, new RegExp(`${writes.sleeper} wakes up[^]*?${ending}`), from);
  return { ...writes, from, story };
}

/** On a starved machine the others can sleep through the whole pause, and then there is no stale write to see. */
function pauseUntilRefused(page, isWanted = () => true) {
  return eventually("a pause that outlasts the lease", async () => {
    const paused = await pause(page);
    const fall = paused.story.match(`falls from (\\d+) to ${paused.unfenced}\\. .* wiping out (\\d+)`);
    if (fall) assert.equal(Number(fall[2]), fall[1] - paused.unfenced + 1);
    return fall && paused.story.endsWith("fails its condition") && isWanted(paused) && paused;
  });
}

export function simulationTests() {
  test("a paused holder corrupts the unfenced counter and bounces off the fenced one", async (t) => {
    const { page, errors, requests } = await visit(t, home);
    const first = await countsOn(page);
    assert.equal(await page.locator("#requests tr:not(.fenced):visible", { hasText: /412$/ }).count(), 0);

    // All of it happens while the log is held still.
    await page.getByLabel("Hold still").check();
    const held = await page.locator("#requests").textContent();
    const { sleeper, from } = await pauseUntilRefused(page);
    assert.equal(await page.locator("#requests").textContent(), held);
    await page.getByLabel("Hold still").uncheck();
    await shown(page, /requests: .*a takeover.*200$/m, from);
    await shown(page, new RegExp(`requests: .*${sleeper}PUT counter.jsonfenced.*If-Match: \\w{6}412`), from);
    await shown(page, new RegExp(`${sleeper} mark flag refused`), from);

    const { record, fenced, unfenced } = await countsOn(page);
    assert.ok(record.token > first.record.token);
    assert.match(fenced.verdict, /stale writes? refused/);
    assert.ok(unfenced.value < unfenced.accepted);
    await shown(page, new RegExp(`mark term: …${String(record.token).slice(-5)}`));

    // The counters now differ, and the story must give each its own number.
    await pauseUntilRefused(page, ({ fenced, unfenced }) => fenced !== unfenced);

    assert.deepEqual(errors, []);
    const hosts = requests.map((request) => new URL(request.url()).host).filter(Boolean);
    assert.deepEqual([...new Set(hosts)], [home.host]);
  });

  test("a lost reply, a skewed clock, a kill and an outage lose no fenced increment", async (t) => {
    const { page, errors } = await visit(t, home);
    await eventually("a lost reply to be settled within its term", async () => {
      const from = await press(page, "lose");
      const [, ending] = await shown(page, /reply is lost[\s\S]*?(finds its own write id|throws)/, from);
      assert.equal((await transcript(page, from)).match(/^requests: .*PUT counter.json.*lost$/gm).length, 1);
      return ending !== "throws";
    });

    await press(page, "skew");
    const [, signed, answered] = await shown(page, /signed its last read at (\S+), and the store answered at (\S+)\./);
    const ahead = (Date.parse(`2000-01-01T${signed}Z`) - Date.parse(`2000-01-01T${answered}Z`)) / 60_000;
    const minutes = (Math.round(ahead) + 1440) % 1440;
    assert.ok(minutes >= 5 && minutes <= 10, `${minutes} minutes, of which some may have passed on the way`);
    await press(page, "skew", () => page.getByText("Fix the clock").click());
    await shown(page, /clock is right again/);

    const alive = await countsOn(page);
    const [, killed] = await shown(page, /(\w+) is killed[\s\S]*takes over/, await press(page, "kill"));
    assert.ok((await countsOn(page)).record.token > alive.record.token);

    await shown(page, /requests: .*503$/m, await press(page, "outage"));
    assert.equal(await page.locator("#pause").getAttribute("aria-disabled"), "true");
    await page.locator(`.lane[data-worker=${killed}] .state`, { hasText: "waiting" }).waitFor();
    await page.getByText("Restore the store").click();
    await countsOn(page);
    assert.deepEqual(errors, []);
  });

  test("left alone, all three workers take turns, and the story keeps up", async (t) => {
    const { page, errors } = await visit(t, home);
    for (const worker of WORKERS) await shown(page, new RegExp(`${worker} mark term`));
    await eventually("a term that ends in a release", async () =>
      (await countsOn(page)).record.history?.some(({ end }) => end === "released"),
    );
    await eventually("the story to be about the present term", async () => {
      const [record, story] = await page
        .locator("#story, #record")
        .allTextContents()
        .then((all) => all.reverse());
      const { holder, token } = JSON.parse(record);
      return new RegExp(`${holder?.label} (won the lease,|takes over) with token\\s…${String(token).slice(-5)}`).test(
        story,
      );
    });
    assert.deepEqual(errors, []);
  });

  test("a write that meets an outage gets an outcome, and its term stays one bar", async (t) => {
    const { page } = await visit(t, home);
    // From inside the page, so that the holder cannot wake first.
    await page.locator("#story").evaluate((story) => {
      new MutationObserver((_, observer) => {
        if (!story.textContent.includes("freezes")) return;
        observer.disconnect();
        document.getElementById("outage").click();
      }).observe(story, { childList: true });
    });
    const from = await press(page, "pause");
    const { sleeper, fenced, unfenced } = await frozen(page, from);
    await shown(page, new RegExp(`${sleeper}’s unfenced write of ${unfenced} fails`), from);
    await shown(page, new RegExp(`${sleeper} stands down.*EXPIRED`), from);
    await page.getByText("Restore the store").click();
    await shown(page, new RegExp(`write of ${fenced} ${OUTCOME}|late write is accepted`), from);
    await countsOn(page);
    const bars = await page.locator(".term").allTextContents();
    assert.deepEqual(bars, [...new Set(bars)]);
  });

  test("it fits a phone and works by keyboard alone", async (t) => {
    const prepare = (page) => page.emulateMedia({ colorScheme: "dark" });
    const { page, errors } = await visit(t, home, { viewport: { width: 320, height: 667 }, prepare });
    const first = await countsOn(page);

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
    await pause(page, () => page.keyboard.press("Enter"));
    assert.equal(await page.locator(":focus").getAttribute("id"), "pause");
    for (const id of ["kill", "lose", "skew", "outage", "reads"]) await tabTo(id);
    assert.equal(await page.locator("#requests .routine:visible").count(), 0);
    await page.keyboard.press("Space");
    assert.ok((await page.locator("#requests .routine:visible").count()) > 0);
    assert.equal(await overflowsSideways(page), false);
    const spills = await page
      .locator(".log .scroller, .counter, .verdict")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className));
    assert.deepEqual(spills, []);

    await tabTo("restart", "Shift+Tab");
    await page.keyboard.press("Enter");
    const { record } = await countsOn(page);
    assert.ok(record.token > first.record.token + 1000, "a new store, whose first token is the time");

    await tabTo("bucket-link", "Shift+Tab");
    await page.keyboard.press("Enter");
    await page.locator("#settings").waitFor();
    await tabTo("join");
    assert.equal(await overflowsSideways(page), false);
    await page.goBack();
    assert.ok((await countsOn(page)).record.token - record.token < 100, "the same run goes on");
    assert.deepEqual(errors, []);
  });

  test("the first screen says what this is and how to get it, and leads to the docs", async (t) => {
    const { page, errors } = await visit(t, home, { viewport: { width: 1280, height: 720 } });
    for (const text of ["with no server", "the bucket refuses a holder", "npm install", "leases.withLease"]) {
      await page.locator(".hero", { hasText: text }).waitFor();
    }
    assert.ok(await inView(page, ".hero, #pause"));
    await press(page, "pause");
    assert.ok(await inView(page, "#story"), "the story is brought into view");

    await page.getByRole("link", { name: "Install it" }).click();
    await page.locator("h2#install").waitFor();
    assert.deepEqual(errors, []);
  });

  test("at 390x720 and 820x700, pausing the holder brings the counters and the story into view", async (t) => {
    const { page } = await visit(t, home, { viewport: { width: 390, height: 720 } });
    await pauseUntilRefused(page);
    const all = ".counter, #story li:nth-child(-n + 5)";
    assert.ok(await inView(page, all), "390x720");

    await page.setViewportSize({ width: 820, height: 700 });
    await page.evaluate(() => scrollTo(0, 0));
    await press(page, "pause");
    assert.ok(await inView(page, all), "820x700");
  });

  test("with motion allowed, the timeline moves between one frame and the next", async (t) => {
    const prepare = (page) => page.emulateMedia({ reducedMotion: "no-preference" });
    const { page, errors } = await visit(t, home, { prepare });
    const movesInEachFrame = async () => {
      const places = new Set();
      for (let frames = 0; frames < 5; frames++) {
        await new Promise(requestAnimationFrame);
        places.add(document.querySelector(".write")?.style.right);
      }
      return places.size === 5;
    };
    await eventually("a mark to move", () => page.evaluate(movesInEachFrame));
    assert.deepEqual(errors, []);
  });

  test("a crowd reaches the same count both ways, and update needs fewer requests", async (t) => {
    const { page, errors } = await visit(t, "#crowd", { viewport: { width: 320, height: 667 } });
    await page.getByLabel("Callers").selectOption("10");
    await page.getByText("Both reached 10.").waitFor();
    const figure = async (id) => Number.parseFloat(await page.locator(`#${id}`).innerText());
    assert.deepEqual([await figure("lease-count"), await figure("update-count")], [10, 10]);
    // A request that a starved machine lets time out is sent again.
    assert.ok((await figure("update-requests")) < 10 && (await figure("lease-requests")) >= 30);
    assert.ok((await figure("lease-time")) >= 0.4);
    assert.equal(await page.locator(".served").count(), 20);
    assert.equal(await overflowsSideways(page), false);
    assert.deepEqual(errors, []);
  });

  test("after going back to the crowd, the selector agrees with the result", async (t) => {
    const { page } = await visit(t, "#crowd");
    await page.getByLabel("Callers").selectOption("100");
    await page.goto(`${home}manual/icon.svg`);
    await page.goBack();
    await page.locator("#update-callers .served").first().waitFor();
    assert.equal(
      await page.locator("#update-callers span").count(),
      Number(await page.getByLabel("Callers").inputValue()),
    );
  });

  test("workers whose script does not load are not counted down to a restart", async (t) => {
    const prepare = (page) => page.route(/assets\/worker-/, (route) => route.abort());
    const { page } = await visit(t, home, { prepare });
    await shown(page, /script did not load.*Start over/);
    for (const worker of WORKERS) {
      await page.locator(`.lane[data-worker=${worker}] .state`, { hasText: /^failed$/ }).waitFor();
    }
  });
}
