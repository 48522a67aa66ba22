// A MinIO that allows the site's first origin, and the form of "Use my bucket".
import { after } from "node:test";
import { startProxy } from "../../support/proxy.mjs";
import { startMinio } from "../../support/servers.mjs";
import { eventually, home } from "./visitor.mjs";

export const ALLOWED = { "access-control-allow-origin": home.origin };

export const minio = await startMinio({ env: { MINIO_API_CORS_ALLOW_ORIGIN: home.origin } });
after(() => minio.stop());

export async function proxiedBucket(t) {
  const proxy = await startProxy(await minio.newBucket());
  t.after(() => proxy.stop());
  return proxy;
}

export function fill(page, { endpoint, region, bucket, credentials }) {
  const values = { endpoint, region, bucket, key: credentials.accessKeyId, secret: credentials.secretAccessKey };
  return page.evaluate((values) => {
    for (const [id, value] of Object.entries(values)) document.getElementById(`field-${id}`).value = value;
  }, values);
}

export async function join(page, options) {
  await fill(page, options);
  await page.locator("#join").click();
}

/** Joins, and gives the problem's text. On a starved machine a store that is well can time out, so that is tried again. */
export function refused(page, options) {
  return eventually("the store's answer", async () => {
    await join(page, options);
    // A notice that the store is slow may come first.
    await hasRole(page, "Not connected");
    const text = await page.locator("#problem:visible").innerText();
    return !/does not answer|no reply within/.test(text) && text;
  });
}

export const hasRole = (page, role) => page.locator("#role", { hasText: role }).waitFor();
export const problem = (page, heading) => page.getByRole("alert").getByRole("heading", { name: heading }).waitFor();
