// Takes docs/demo.png: the simulation just after a stale write.
import { fileURLToPath } from "node:url";
import { openPage, startBrowser } from "../support/browser.mjs";
import { startSite } from "./site/server.mjs";

const [browser, site] = await Promise.all([startBrowser(), startSite()]);
const { page } = await openPage(browser, site.urls[0], { viewport: { width: 1280, height: 900 } });
await page.locator("#fenced-value", { hasText: /^12$/ }).waitFor();
await page.locator("#pause").click();
await page.getByText("The fenced counter refuses it.").waitFor();
await page.waitForTimeout(1500);
await page.locator(".stage").screenshot({ path: fileURLToPath(new URL("../../docs/demo.png", import.meta.url)) });
await Promise.all([browser.close(), site.stop()]);
