// Tabs on the built site, and ways to wait on them that hold however slow the machine is.
//
// The pages move on by themselves: lines leave the story, marks leave the timeline, and a lease can run out at any time.
// So a test asserts what is always true, waits for a state that lasts, or looks in the tab's transcript for what passed.
import { startBrowser } from "../../support/browser.mjs";
import { until } from "../../support/wait.mjs";
import { startSite } from "./server.mjs";

const PATIENCE_MS = 120_000;

const [browser, site] = await Promise.all([startBrowser(), startSite()]);
// One for all tests: Chromium spends a second on each context's window, and the demo stores nothing.
const context = await browser.newContext({
  reducedMotion: "reduce",
  permissions: ["clipboard-read", "clipboard-write"],
});
context.setDefaultTimeout(PATIENCE_MS);
await context.addInitScript(keepTranscript);

/** The same site on two origins. */
export const [home, elsewhere] = site.urls;

export const stopVisiting = () => Promise.all([browser.close(), site.stop()]);

/** Runs in the tab. Each line is a place, such as "story" or a worker's lane, and the text that appeared there. */
function keepTranscript() {
  const lines = [];
  globalThis.transcript = lines;
  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes) {
      if (type === "attributes" && target.id === "problem" && target.hidden) lines.push("problem-heading: (none)");
      if (!target.matches?.("#story, #requests, #problem-heading, .track")) continue;
      for (const node of addedNodes) {
        const place = target.id || `${target.parentNode.dataset.worker} ${node.className}`;
        lines.push(`${place}: ${node.textContent}`);
      }
    }
  }).observe(document, { childList: true, subtree: true, attributeFilter: ["hidden"] });
  addEventListener("click", ({ target }) => target.ariaDisabled === "false" && lines.push(`press: ${target.id}`), true);
}

/** `errors` and `requests` cover the tabs that this one opens too. `prepare` gets the tab while it is blank. */
export async function visit(t, url, { viewport, prepare } = {}) {
  const [errors, requests] = [[], []];
  function watch(tab) {
    t.after(() => tab.close());
    tab.on("pageerror", (error) => errors.push(String(error)));
    tab.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    tab.on("request", (request) => requests.push(request));
    tab.on("popup", watch);
  }
  const page = await context.newPage();
  watch(page);
  if (viewport) await page.setViewportSize(viewport);
  await prepare?.(page);
  await page.goto(String(new URL(url, home)));
  return { page, errors, requests };
}

export const eventually = (what, check) => until(what, check, { timeout: PATIENCE_MS, interval: 250 });

/** The place in the transcript that the tab has reached. */
export const bookmark = (page) => page.evaluate(() => globalThis.transcript.length);

export const transcript = (page, from = 0) => page.evaluate((at) => globalThis.transcript.slice(at).join("\n"), from);

/** Waits for the transcript to match, and gives the match. */
export async function shown(page, pattern, from = 0) {
  const matches = ([pattern, at]) => globalThis.transcript.slice(at).join("\n").match(pattern);
  const match = await page.waitForFunction(matches, [pattern, from], { polling: 250 }).catch(async (cause) => {
    throw new Error(`Never saw ${pattern} in:\n${await transcript(page, from)}`, { cause });
  });
  return match.jsonValue();
}

export const button = (page, name) => page.getByRole("button", { name });

export function overflowsSideways(page) {
  return page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth);
}

/** Whether all that the selector matches is on the screen, from top to bottom. */
export function inView(page, selector) {
  // A locator would find the elements in one step and measure them in another, when the story may have replaced them.
  return page.evaluate((selector) => {
    const boxes = Array.from(document.querySelectorAll(selector), (each) => each.getBoundingClientRect());
    return boxes.length > 0 && boxes.every(({ top, bottom }) => top > -1 && bottom > top && bottom < innerHeight + 1);
  }, selector);
}

/** Waits until the page has not scrolled for some frames. */
export function scrollingEnds(page) {
  return page.evaluate(async () => {
    for (let [stillFrames, last] = [0, -1]; stillFrames < 8; last = scrollY) {
      await new Promise(requestAnimationFrame);
      stillFrames = scrollY === last ? stillFrames + 1 : 0;
    }
  });
}
