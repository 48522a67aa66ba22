// A counter in a Durable Object for each path. The runtime holds back each answer until its write is on disk.
import { DurableObject } from "cloudflare:workers";

export class Counter extends DurableObject {
  increment() {
    const count = (this.ctx.storage.kv.get("count") ?? 0) + 1;
    this.ctx.storage.kv.put("count", count);
    return count;
  }
}

export default {
  async fetch(request, { COUNTER }) {
    return Response.json(await COUNTER.getByName(new URL(request.url).pathname).increment());
  },
};
