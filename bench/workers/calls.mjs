// Calls on a client in a global, as the docs advise.
import { env } from "cloudflare:workers";
import { Leases, s3 } from "../../dist/workerd.js";

const leases = new Leases({ store: s3(env.S3), checkStore: false });

const routes = {
  nothing: () => null,
  withLease: ({ name }) => leases.withLease(name, ({ token }) => token),
  async once({ count }) {
    const calls = Array.from({ length: count }, (_, index) => leases.once(`key-${index}`, () => index));
    return (await Promise.allSettled(calls)).flatMap(({ reason }) => (reason ? [reason.code ?? reason.name] : []));
  },
};

export default {
  fetch: async (request) => Response.json(await routes[new URL(request.url).pathname.slice(1)](await request.json())),
};
