// bucket-lease/node: apart from the main entry, which must load where Node's modules do not exist.

export type { Transport } from "../base/types.js";
export { nodeHttp } from "../stores/node/index.js";
export { sqlite } from "../stores/sqlite/index.js";
