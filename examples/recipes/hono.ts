// The Idempotency-Key header, as middleware for Hono.
import type { Leases } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { createMiddleware } from "hono/factory";
import { cloneRawRequest } from "hono/request";

/** Use it after the middleware that signs the caller in and sets `account`. */
export const idempotency = (leases: Leases) =>
  createMiddleware<{ Variables: { account: string } }>(async (c, next) => {
    const options = { scope: c.get("account"), required: true, keep: "24h" };
    void c.res; // Reading it makes Hono add the headers of earlier middleware, such as a request id, to any answer.
    const request = c.req.raw.bodyUsed ? await cloneRawRequest(c.req) : c.req.raw; // A validator may have read it.
    c.res = await idempotent(leases, request, options, async () => {
      await next();
      return c.res;
    });
  });
