// The names that a snippet may use without declaring them. To have it run too, give each a value in stand-ins.mjs.
import type * as workers from "@cloudflare/workers-types/index.ts";
import type * as library from "bucket-lease";
import type * as zarrita from "zarrita";

declare global {
  type Lease<V = unknown> = library.Lease<V>;
  type Leases = library.Leases;
  type R2Bucket = workers.R2Bucket;
  type ExecutionContext = workers.ExecutionContext;
  type Env = { BUCKET: R2Bucket };

  const Leases: typeof library.Leases;
  const LeaseError: typeof library.LeaseError;
  const memory: typeof library.memory;
  const r2: typeof library.r2;
  const s3: typeof library.s3;

  const leases: library.Leases;
  const lease: Lease;
  const env: Env;
  const ctx: ExecutionContext;
  const signal: AbortSignal;
  const accessKeyId: string;
  const secretAccessKey: string;

  const zarr: typeof zarrita;
  const array: zarrita.Array<"float32", ReturnType<typeof import("bucket-lease/zarr").zarrStore>>;
  const january: number;
  const february: number;

  // The reader's own application.
  const db: { prepare(sql: string): { run(...values: (string | number)[]): { changes: number } } };
  const csv: string;
  const svg: string;
  const order: { id: string };
  function accountOf(request: Request): Promise<string>;
  function alertSomeone(message: string): Promise<void>;
  function buildSite(signal: AbortSignal): Promise<void>;
  function charge(order: { id: string }, options?: { idempotencyKey: string }): Promise<{ receipt: string }>;
  function compact(signal?: AbortSignal): Promise<void>;
  function dispatchJobs(token: number, signal: AbortSignal): Promise<void>;
  function fulfil(event: unknown): Promise<{ shipped: boolean }>;
  function importBatch(cursor: number, signal?: AbortSignal): Promise<{ cursor: number; done: boolean }>;
  function processOrder(order: { id: string }, run: library.Run): Promise<void>;
  function render(): Promise<string>;
  function sendEmail(order: { id: string }, receipt: string, tracking: string): Promise<void>;
  function sendReport(period?: Date): Promise<void>;
  function ship(order: { id: string }): Promise<{ tracking: string }>;
}
