// A sweep of many records. MinIO refuses one, and the stand-in for Google can be filled with records that are already old.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { gcs, Leases } from "../../dist/index.js";
import { startGoogle } from "../../tests/support/google/index.mjs";
import { range, reportOf, startProcess } from "../measure.mjs";
import { atStop } from "../servers.mjs";
import { MAX_GROWTH } from "./scale.mjs";

const [OLD, YOUNG] = [100_000, 10_000];
const AGE_MS = 7_200_000;
const FOLDER = "bucket-lease/leases/";

/** Copies of a real record whose value has a `keep` of 10 minutes. */
async function fill({ options, objects }) {
  await new Leases({ store: gcs(options) }).update("model", { keep: "10 min" }, () => "user-1");
  const model = objects.get(`${FOLDER}model.json`);
  objects.clear();
  for (const index of range(OLD + YOUNG)) {
    const [name, ageMs] = [`code-${String(index).padStart(6, "0")}`, index < OLD ? AGE_MS : 0];
    const text = `${model.body}`.replace('"model"', `"${name}"`).replace(/\b\d{13}\b/g, (ms) => ms - ageMs);
    objects.set(`${FOLDER}${name}.json`, { ...model, body: Buffer.from(text), modified: model.modified - ageMs });
  }
}

export async function sweep() {
  const google = await startGoogle();
  atStop(() => google.stop());
  await fill(google);
  google.tokens.add("token");
  const store = JSON.stringify({ ...google.options, credentials: undefined, token: "token" });

  const requests = { GET: 0, DELETE: 0, other: 0 };
  const count = ({ request: { method, url } }) => requests[url.includes(`/${FOLDER}`) ? method : "other"]++;
  subscribe("http.server.request.start", count);
  const { deleted, bytes } = await reportOf(startProcess("sweeper", [store], { NODE_OPTIONS: "--expose-gc" }));
  unsubscribe("http.server.request.start", count);

  const [first, most] = [bytes[0], Math.max(...bytes)];
  const [mb, n] = [(size) => (size / 1e6).toFixed(1), (number) => number.toLocaleString("en")];
  const isExact =
    [deleted, requests.GET, requests.DELETE].every((each) => each === OLD) && google.objects.size === YOUNG;
  return {
    measure: `A sweep of ${n(OLD)} old records and ${n(YOUNG)} young ones, on the stand-in for Google`,
    target: `memory flat (≤ ${MAX_GROWTH}×); one read and one delete for each that goes`,
    measured:
      `${n(requests.GET)} reads, ${n(requests.DELETE)} deletes and ${requests.other} other requests; ` +
      `${mb(first)} MB after 10,000, ${mb(most)} MB at most`,
    met: isExact && most <= first * MAX_GROWTH,
  };
}
