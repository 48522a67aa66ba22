// The browser demo shows this rule too, so nothing here may depend on Node.

const METHODS = ["GET", "HEAD", "PUT", "DELETE"];
const OWN_METADATA = ["commit", "encoding", "writes"].map((name) => `x-amz-meta-bucket-lease-${name}`);
const MAX_AGE_SECONDS = 3600;

/** What an update of an object reads, and writes back. */
const KEPT = [
  ...["expires", "x-amz-storage-class", "x-amz-website-redirect-location"],
  ...["", "-aws-kms-key-id", "-bucket-key-enabled"].map((end) => `x-amz-server-side-encryption${end}`),
];

// By name, because S3 takes no wildcard among exposed headers, and R2 is reported to take none among allowed ones.
const SENT = [
  ...["authorization", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"],
  ...["if-match", "if-none-match", "range"],
  ...["cache-control", "content-disposition", "content-encoding", "content-type"],
  // Safari can add this to a request that skips the cache.
  "pragma",
  ...["x-amz-checksum-sha256", "x-amz-sdk-checksum-algorithm"],
  ...["x-amz-copy-source", "cf-copy-destination-if-match", "cf-copy-destination-if-none-match"],
  ...["content-language", "x-amz-tagging", ...KEPT],
];
const READ = [
  ...["ETag", "Date", "Content-Disposition", "Content-Encoding", "x-amz-bucket-region", "x-amz-expiration"],
  ...["x-amz-missing-meta", "x-amz-tagging-count", ...KEPT],
];

/** In the form that S3's API and console take. `metadata` and `writeHeaders` are whole header names. */
export function corsRule(origins: string[], metadata: string[] = [], writeHeaders: string[] = []) {
  return {
    AllowedOrigins: origins,
    AllowedMethods: METHODS,
    AllowedHeaders: [...new Set([...SENT, ...OWN_METADATA, ...metadata, ...writeHeaders])],
    ExposeHeaders: [...new Set([...READ, ...OWN_METADATA, ...metadata])],
    MaxAgeSeconds: MAX_AGE_SECONDS,
  };
}
