// Code is compiled when it first runs. A Worker has a second for starting up, and may have only 10 ms for a request, so
// the common calls are made once at start-up, on stores that send nothing.
import { Leases } from "../api/leases.js";
import { backendOf } from "../driver/backend.js";
import { memory } from "../stores/memory.js";
import { s3 } from "../stores/s3.js";
import { asTransport, type Send } from "../stores/transport.js";

const NO_KEY = new TextEncoder().encode("<Error><Code>NoSuchKey</Code></Error>");

const emptyBucket: Send = async ({ method }) => {
  const headers = Object.entries({ etag: '"1"', date: new Date().toUTCString() });
  return method === "GET"
    ? { answer: { http: { status: 404, headers } }, bytes: NO_KEY }
    : { answer: { http: { status: 200, headers } } };
};

export async function rehearse(): Promise<void> {
  const credentials = { accessKeyId: "none", secretAccessKey: "none" };
  const transport = asTransport(emptyBucket);
  for (const store of [s3({ bucket: "bucket", endpoint: "https://none.invalid", credentials, transport }), memory()]) {
    backendOf(store).rehearsal = true;
    const leases = new Leases({ store, checkStore: false });
    await leases.withLease("name", { ttl: "30s" }, (lease) => lease.setValue(0));
    await leases.update("name", () => 1);
    await leases.once("name", () => 1);
    await leases.inspect("name");
  }
}
