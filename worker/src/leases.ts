import { env } from "cloudflare:workers";
import { Leases, r2, type Store, s3 } from "bucket-lease";

function chooseStore(): Store {
  if (!env.S3_BUCKET) return r2(env.BUCKET);
  const { S3_ACCESS_KEY_ID: accessKeyId, S3_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw new Error("S3_BUCKET is set, so the secrets S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY must be set too.");
  }
  return s3({
    bucket: env.S3_BUCKET,
    region: env.S3_REGION,
    endpoint: env.S3_ENDPOINT,
    credentials: { accessKeyId, secretAccessKey },
  });
}

// One client serves every request in the isolate. Only callers of one client share reads and writes.
export const leases = new Leases({
  store: chooseStore(),
  label: "example-worker",
  onEvent(event) {
    if (event.type === "warning" || event.type === "lost") console.warn(event);
  },
});
