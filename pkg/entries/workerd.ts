// Workers may not compile wasm from bytes: it must arrive as an imported module.

import { setRuntime } from "../driver/instance.js";
import compiled from "./bucket_lease.wasm";
import { rehearse } from "./rehearsal.js";

const { Cloudflare } = globalThis as { Cloudflare?: { compatibilityFlags?: Record<string, boolean> } };
const canWake = Cloudflare?.compatibilityFlags?.handle_cross_request_promise_resolution === true;

setRuntime({ load: () => compiled, separateRequests: true, canWake });
// It only saves time. Whatever stopped it will be the first real call's error.
rehearse().catch(() => {});

export * from "../index.js";
