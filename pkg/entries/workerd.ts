// Workers may not compile wasm from bytes: it must arrive as an imported module.

import { provideWasm } from "../driver/instance.js";
import compiled from "./bucket_lease.wasm";

provideWasm(() => compiled);

export * from "../index.js";
