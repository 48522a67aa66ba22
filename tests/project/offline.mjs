// The package as a running snippet sees it: every bucket is in memory.
// Making these checks their settings, and sends nothing.
export {
  azure,
  customStore,
  dynamodb,
  gcs,
  LeaseError,
  Leases,
  memory,
  memory as r2,
  memory as s3,
  memory as sqlite,
  memory as vercelBlob,
  memory as netlifyBlobs,
} from "bucket-lease";
export { nodeHttp } from "bucket-lease/node";

/** Stands in for the export of "cloudflare:workers". */
export const env = { BUCKET: {} };
