import { fromEnv } from "@aws-sdk/credential-providers";
import type { KVNamespace, R2Bucket } from "@cloudflare/workers-types/index.ts";
import { azure, dynamodb, gcs, Leases, memory, r2, s3 } from "bucket-lease";

declare const bucket: R2Bucket;
declare const keyValue: KVNamespace;

new Leases({ store: r2(bucket) });
new Leases({ store: memory() });
new Leases({ store: s3({ bucket: "b", region: "eu-west-1", credentials: fromEnv(), fetch }) });
new Leases({ store: s3({ bucket: "b", endpoint: process.env.ENDPOINT, credentials: await fromEnv()() }) });
new Leases({ store: azure({ container: "c", connectionString: process.env.AZURE, fetch }) });
new Leases({ store: gcs({ bucket: "b", token: async () => "token" }) });
new Leases({ store: dynamodb({ table: "t", region: "eu-west-1", credentials: fromEnv() }) });

// @ts-expect-error a token is a string
gcs({ bucket: "b", token: async () => ({ token: "token" }) });
// @ts-expect-error a binding must go through r2()
new Leases({ store: bucket });
// @ts-expect-error KV has no conditional writes
r2(keyValue);
// @ts-expect-error half a key pair
s3({ bucket: "b", credentials: { accessKeyId: "id" } });
// @ts-expect-error only memory() has a clock to move
r2(bucket).advance("1s");
