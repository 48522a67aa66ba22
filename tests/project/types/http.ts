import type { Leases } from "bucket-lease";
import { type IdempotentOptions, idempotent } from "bucket-lease/http";
import { typeOf } from "./expect.js";

declare const leases: Leases;
declare const request: Request;
declare const account: string | undefined;

const options: IdempotentOptions = { scope: "ann", required: true, keep: "24h", ttl: 10_000, afterCrash: "fail" };
typeOf(await idempotent(leases, request, options, async (same) => new Response(await same.text()))).is<Response>(true);

// @ts-expect-error without a scope, callers would get each other's responses
await idempotent(leases, request, {}, () => new Response());
// @ts-expect-error nobody may be signed in
await idempotent(leases, request, { scope: account }, () => new Response());
// @ts-expect-error a forgotten return
await idempotent(leases, request, options, async () => {});
