/// <reference lib="esnext.disposable" preserve="true" />

export { Leases } from "./api/leases.js";
export { NO_VALUE } from "./base/json.js";
export { LeaseError } from "./base/lease-error.js";
export type {
  AcquireOptions,
  Body,
  Change,
  Credentials,
  Duration,
  EveryOptions,
  Kind,
  Lease,
  LeaseEvent,
  LeaseStatus,
  ObjectHeaders,
  Objects,
  OnceOptions,
  RefreshOptions,
  Retirement,
  Run,
  RunOptions,
  Schedule,
  SkipReason,
  Storable,
  Store,
  TaskOptions,
  TermEnd,
  Token,
  Transport,
  UpdateOptions,
  Waiter,
} from "./base/types.js";
export { azure } from "./stores/azure.js";
export { type CustomStoreMethods, customStore } from "./stores/custom.js";
export { dynamodb } from "./stores/dynamodb.js";
export { gcs } from "./stores/gcs.js";
export { memory } from "./stores/memory.js";
export { r2 } from "./stores/r2.js";
export { s3 } from "./stores/s3.js";
