// Workers may not compile wasm from bytes: it must arrive as an imported module.

import { setRuntime } from "../driver/instance.js";
import compiled from "./bucket_lease.wasm";

setRuntime({ load: () => compiled, separateRequests: true });

export * from "../index.js";
