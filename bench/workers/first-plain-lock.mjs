// Takes one lock, written by hand on aws4fetch.
import { open } from "../locks/aws4fetch.mjs";

export default {
  async fetch(request) {
    await open({ store: await request.json() })(crypto.randomUUID());
    return Response.json(true);
  },
};
