// The example Worker plus POST /stall and GET /status. Only the demo runs this file; Wrangler deploys src/index.ts.
import type { Lease } from "bucket-lease";
import { COUNTER } from "../src/counter.js";
import { errorResponse } from "../src/http.js";
import example from "../src/index.js";
import { leases } from "../src/leases.js";

/** Advances the counter like a process that freezes halfway: it renews nothing until `pause` answers. */
function advanceWithStall(pause: Fetcher) {
  return leases.withLease(COUNTER, { ttl: "3s", wait: "25s", autoRenew: false }, async (lease: Lease<number>) => {
    const count = (lease.value ?? 0) + 1;
    await pause.fetch("http://demo/", { method: "POST", body: JSON.stringify({ count, token: lease.token }) });
    await lease.setValue(count);
    return Response.json({ count, token: lease.token });
  });
}

export default {
  fetch(request, env, context) {
    const { pathname } = new URL(request.url);
    if (pathname === "/stall") return advanceWithStall(env.PAUSE).catch(errorResponse);
    if (pathname === "/status") return leases.inspect(COUNTER).then((status) => Response.json(status));
    return example.fetch(request, env, context);
  },
} satisfies ExportedHandler<Cloudflare.Env & { PAUSE: Fetcher }>;
