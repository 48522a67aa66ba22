// Node's modules, each loaded on first use. `import` is the last resort, for Node before 20.16 and 22.3: it reads
// every export, and node:http's WebSocket export loads all of undici.

export const loadHttp = () => process.getBuiltinModule?.("node:http") ?? import("node:http");
export const loadHttps = () => process.getBuiltinModule?.("node:https") ?? import("node:https");
export const loadZlib = () => process.getBuiltinModule?.("node:zlib") ?? import("node:zlib");
