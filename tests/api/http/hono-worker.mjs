// idempotent() as Hono middleware. The query chooses the store, and whether to use waitUntil.
import { env } from "cloudflare:workers";
import { Leases, r2, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { Hono } from "hono";

const clients = { s3: new Leases({ store: s3(env.S3) }), r2: new Leases({ store: r2(env.BUCKET) }) };
const app = new Hono();
let runs = 0;

app.use(async (c, next) => {
  const waitUntil = c.req.query("early") && ((work) => c.executionCtx.waitUntil(work));
  const options = { scope: "ann", required: true, waitUntil };
  c.res = await idempotent(clients[c.req.query("store") ?? "s3"], c.req.raw, options, async () => {
    runs++;
    await next();
    return c.res;
  });
});
app.onError((_, c) => c.text("failed", 500));

app.get("/runs", (c) => c.json(runs));
app.post("/orders", async (c) => {
  c.header("set-cookie", "a=1", { append: true });
  c.header("set-cookie", "b=2", { append: true });
  return c.json({ id: crypto.randomUUID(), ...(await c.req.json()) }, 201);
});
app.post("/echo", async (c) => {
  const { encoding, encodeBody } = c.req.query();
  return new Response(await c.req.arrayBuffer(), { encodeBody, headers: encoding && { "content-encoding": encoding } });
});
app.post("/upload", async (c) => c.text(await (await c.req.parseBody()).file.text()));
app.post("/zeros", (c) => c.body(new Uint8Array(Number(c.req.query("size")))));
app.post("/empty", (c) => c.body(null, 204));
app.post("/throw", () => Promise.reject(new Error("mine")));

export default app;
