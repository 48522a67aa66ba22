// Takes one lease, through `s3()`.
import { Leases, s3 } from "../../dist/workerd.js";

export default {
  async fetch(request) {
    const leases = new Leases({ store: s3(await request.json()), checkStore: false });
    return Response.json((await leases.acquire(crypto.randomUUID(), { autoRenew: false })).token);
  },
};
