import { advanceCounter, readCounter } from "./counter.js";
import { authorize, errorResponse, HttpError } from "./http.js";
import { finishOrders, receiveOrder } from "./orders.js";
import { snapshotCounter } from "./snapshot.js";
import { sharedToken } from "./token.js";
import { receiveWebhook } from "./webhook.js";

const ROUTES = new Map<string, (request: Request) => Promise<unknown>>([
  ["GET /counter", readCounter],
  ["POST /counter", advanceCounter],
  ["POST /webhook", receiveWebhook],
  ["POST /order", receiveOrder],
  ["GET /token", sharedToken],
]);

async function respond(request: Request): Promise<Response> {
  const route = ROUTES.get(`${request.method} ${new URL(request.url).pathname}`);
  if (!route) throw new HttpError(404, `The routes are ${[...ROUTES.keys()].join(", ")}.`);
  await authorize(request);
  return Response.json(await route(request), { headers: { "cache-control": "no-store" } });
}

export default {
  fetch(request, _env, context) {
    const response = respond(request).catch(errorResponse);
    // A client that disconnects would otherwise cancel the request and leave its lease held until the ttl.
    context.waitUntil(response);
    return response;
  },

  async scheduled({ scheduledTime }) {
    // One that fails must not cut the other short.
    const outcomes = await Promise.allSettled([snapshotCounter(scheduledTime), finishOrders()]);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  },
} satisfies ExportedHandler<Cloudflare.Env>;
