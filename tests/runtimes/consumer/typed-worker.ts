import { Leases, r2, s3 } from "bucket-lease";
import { idempotent } from "bucket-lease/http";

export default {
  async fetch(request, env, ctx) {
    const leases = new Leases({ store: r2(env.BUCKET) });
    s3({ bucket: "jobs", region: "eu-west-1", fetch });
    // @ts-expect-error a KV namespace is no bucket
    r2(env.KV);
    await idempotent(leases, request, { scope: "ann", waitUntil: (work) => ctx.waitUntil(work) }, (same) =>
      fetch(same),
    );
    await leases.objects.create("upload", await request.blob());
    const status = await leases.withLease("job", async ({ signal }) => (await fetch(request, { signal })).status);
    return new Response((await leases.objects.read("upload"))?.body, { status });
  },
} satisfies ExportedHandler<{ BUCKET: R2Bucket; KV: KVNamespace }>;
