// The public types.
export type * from "./types/jobs.js";
export type * from "./types/lease.js";
export type * from "./types/objects.js";
export type * from "./types/options.js";
export type * from "./types/status.js";
export type * from "./types/store.js";
export type * from "./types/values.js";
