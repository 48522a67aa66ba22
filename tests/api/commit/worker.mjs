// Runs calls.mjs on the R2 binding, and shows the bucket as it is stored.
import { r2 } from "bucket-lease";
import { calls } from "./calls.mjs";

function meteredBinding(bucket, meter) {
  const forward =
    (op) =>
    async (first, ...rest) => {
      if (!meter({ op: op === "head" ? "get" : op, key: first.prefix ?? first })) throw new Error("Cut off (10003)");
      return bucket[op](first, ...rest);
    };
  return Object.fromEntries(["head", "get", "put", "list", "delete"].map((op) => [op, forward(op)]));
}

const direct = {
  async stored(bucket, { key }) {
    const object = await bucket.get(key);
    if (!object) return null;
    const bytes = [...new Uint8Array(await object.arrayBuffer())];
    return { bytes, headers: object.httpMetadata, metadata: object.customMetadata };
  },
  async keys(bucket, { prefix }) {
    const keys = [];
    let page = {};
    do {
      page = await bucket.list({ prefix, cursor: page.cursor });
      keys.push(...page.objects.map(({ key }) => key));
    } while (page.truncated);
    return keys;
  },
};

export default {
  async fetch(request, { BUCKET }) {
    const [call, input] = [new URL(request.url).pathname.slice(1), await request.json()];
    if (call in direct) return Response.json(await direct[call](BUCKET, input));
    return Response.json(await calls[call]((meter) => r2(meteredBinding(BUCKET, meter)), input));
  },
};
