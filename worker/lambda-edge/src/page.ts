// Keeps the page in the bucket fresh, with one rebuild at a time among all edge locations.
import { setTimeout as sleep } from "node:timers/promises";
import { type Lease, LeaseError, type LeaseStatus, Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { render } from "./render.js";

export const PAGE_PATH = "/index.html";
/** "site" is the distribution's origin path, which keeps the records and the data out of visitors' reach. */
const PAGE_KEY = `site${PAGE_PATH}`;
const LEASE = "page";
const MAX_AGE_MS = 5 * 60_000;
const HEADERS = { contentType: "text/html; charset=utf-8", cacheControl: "public, max-age=30" };
const POLL_MS = 250;

/** The lease's value. It is committed with the page, so the two cannot disagree. */
interface Edition {
  number: number;
  builtAt: number;
}

/** "stale": someone else is rebuilding, and the old page will do. "missing": the first page did not come in time. */
type Outcome = "fresh" | "rebuilt" | "stale" | "missing";

// The credentials are the role's, read from the AWS_* variables for each request. A visitor waits for every cold
// start, and node:http loads sooner than fetch.
const store = s3({ ...SETTINGS.store, transport: nodeHttp() });

const isRecent = (edition: Edition | undefined) => edition !== undefined && Date.now() - edition.builtAt < MAX_AGE_MS;

/** The latest edition is not in place while it is being published, but the one before it is. */
const hasPage = (status: LeaseStatus<Edition> | null) => (status?.value?.number ?? 0) > (status?.publishing ? 1 : 0);

async function rebuild(leases: Leases, lease: Lease<Edition>, deadline: AbortSignal): Promise<Outcome> {
  // Someone may have finished since our read. Acquiring also completes a commit that its holder left half done.
  if (isRecent(lease.value)) return "fresh";
  const edition = { number: (lease.value?.number ?? 0) + 1, builtAt: Date.now() };
  const body = await render(leases.objects, new Date(edition.builtAt), deadline);
  // If this instance stalled and another took over, this throws LOST and leaves the page alone.
  await lease.commit([{ key: PAGE_KEY, body, ...HEADERS }], { value: edition });
  return "rebuilt";
}

/** Leaves nothing running when it returns, since Lambda then freezes the process. */
export async function ensurePage(label: string, deadline: AbortSignal): Promise<Outcome> {
  const leases = new Leases({ store, label, timeout: "4s" });
  for (;;) {
    const status = await leases.inspect<Edition>(LEASE);
    if (isRecent(status?.value) && !status?.publishing) return "fresh";
    if (status?.state !== "held") {
      try {
        const work = (lease: Lease<Edition>) => rebuild(leases, lease, deadline);
        return await leases.withLease(LEASE, { ttl: SETTINGS.ttl }, work);
      } catch (error) {
        if (!(error instanceof LeaseError && error.code === "BUSY")) throw error;
      }
    }
    if (hasPage(status)) return "stale";
    if (deadline.aborted) return "missing";
    await sleep(POLL_MS);
  }
}
