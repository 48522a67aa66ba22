// Compiled, never run.
import { Agent } from "node:https";
import { Leases, s3 } from "bucket-lease";
import { conformance } from "bucket-lease/conformance";
import { idempotent } from "bucket-lease/http";
import { netlifyBlobs } from "bucket-lease/netlify";
import { nodeHttp, sqlite } from "bucket-lease/node";
import { vercelBlob } from "bucket-lease/vercel";
import { lockManager } from "bucket-lease/web-locks";

const where = { bucket: "jobs", region: "eu-west-1" };

s3({ ...where, transport: nodeHttp() });
s3({ ...where, transport: nodeHttp({ agent: new Agent({ keepAlive: true }) }) });
// @ts-expect-error only nodeHttp makes one
s3({ ...where, transport: {} });
// @ts-expect-error these are an agent's options
nodeHttp({ agent: { keepAlive: true } });

export const reports: Promise<{ ok: boolean }>[] = [sqlite("a.db"), vercelBlob(), netlifyBlobs()].map((store) =>
  conformance(store),
);

const leases = new Leases({ store: s3(where) });
export const handle = (request: Request): Promise<Response> =>
  idempotent(leases, request, { scope: "ann", keep: undefined }, () => new Response());

export const token: Promise<number> = lockManager(leases).request("a", (lock) => lock.token);
