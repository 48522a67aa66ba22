import { Leases, r2 } from "bucket-lease";
import { race } from "./race.mjs";

export default {
  async fetch(request, { BUCKET }) {
    if (request.url.endsWith("/rewrite")) {
      const given = await request.json();
      await BUCKET.put("kept", "old", { httpMetadata: { ...given, cacheExpiry: new Date(given.cacheExpiry) } });
      await new Leases({ store: r2(BUCKET) }).objects.update("kept", () => "new", { cacheControl: "no-cache" });
      return Response.json((await BUCKET.head("kept")).httpMetadata);
    }
    return Response.json(await race(() => new Leases({ store: r2(BUCKET), timeout: "60s" }).objects));
  },
};
