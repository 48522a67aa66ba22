const { Leases, s3 } = require("bucket-lease");
const required = require("bucket-lease/http");

const leases = new Leases({ store: s3(JSON.parse(process.env.STORE)) });

async function send({ idempotent }, body, handler) {
  const request = new Request("http://localhost/", { method: "POST", headers: { "idempotency-key": "k" }, body });
  const response = await idempotent(leases, request, { scope: "ann" }, handler);
  return `${response.status} ${response.ok ? await response.text() : (await response.json()).code}`;
}

import("bucket-lease/http").then(async (imported) => {
  const echo = async (request) => new Response(await request.text(), { status: 201 });
  const empty = () => new Response();
  const seen = [await send(required, "order", echo), await send(imported, "order", empty)];
  console.log(JSON.stringify([...seen, await send(imported, "other", empty)]));
});
