// This tab's part in an election on a real bucket.
import type { Credentials, Lease, LeaseError, LeaseEvent, LeaseStatus } from "bucket-lease";
import { Connection, ConnectionError } from "./connection.js";
import { Health, SLOW_READ_MS, type Trouble } from "./health.js";

const LEASE = "browser-demo";
const TTL = "6s";
const ROUND_MS = 2_000;
const READ_EVERY_MS = 1_000;

export interface Settings {
  bucket: string;
  endpoint: string;
  region: string;
  prefix: string;
  credentials: Credentials;
}

export interface ElectionListener {
  /** After each read. The first proves that the bucket can be read. */
  status(status: LeaseStatus | null): void;
  /** With the term's token, or undefined when the term is over. */
  leading(token: number | undefined): void;
  /** Whenever that may have changed. */
  trouble(trouble: Trouble | undefined, origin: string): void;
}

/** Campaigns until `stop` aborts. Rejects, at once, with what the library cannot get past. */
export async function takePart(settings: Settings, label: string, listener: ElectionListener, stop: AbortSignal) {
  const { Leases, s3 } = await import("bucket-lease");
  const { bucket, endpoint, region, prefix, credentials } = settings;
  const failure = new AbortController();
  const signal = AbortSignal.any([stop, failure.signal]);
  const fail = (error: unknown) => failure.abort(error);
  const connection = new Connection(fail, signal);
  const { fetch } = connection;
  const store = () => s3({ bucket, endpoint: endpoint || undefined, region: region || undefined, credentials, fetch });
  const health = new Health();
  const reportHealth = () => listener.trouble(health.trouble, connection.origin);
  const onEvent = ({ topic, message }: LeaseEvent) => {
    if (topic !== "unwritable") return;
    health.refusal = message;
    reportHealth();
  };
  const leases = new Leases({ store: store(), prefix, label, onEvent });
  // A client's calls share reads, so the campaign's own would be held up by its writes, and make the store look slow.
  const reader = new Leases({ store: store(), prefix });

  async function read(): Promise<void> {
    const began = performance.now();
    const late = setTimeout(() => {
      health.readIsLate(connection.isDown);
      reportHealth();
    }, SLOW_READ_MS);
    try {
      listener.status(await reader.inspect(LEASE));
      health.readCame(performance.now() - began);
      if (!connection.isFailing("PUT")) health.refusal = undefined;
    } catch (error) {
      if (!isOutage(error)) throw error;
      health.readIsLate(connection.isDown);
    } finally {
      clearTimeout(late);
    }
    reportHealth();
  }

  async function watch(): Promise<void> {
    for (await rest(READ_EVERY_MS, signal); !signal.aborted; await rest(READ_EVERY_MS, signal)) await read();
  }

  async function run(): Promise<void> {
    // A campaign waits out an unreachable store for ever, so one read goes first to find a wrong setting.
    const first = await reader.inspect(LEASE).catch((error) => {
      const isSilent = isOutage(error) && !connection.wasAnswered;
      throw isSilent ? new ConnectionError("unreachable", connection.origin) : error;
    });
    if (signal.aborted) return;
    listener.status(first);
    const campaign = leases.elect(LEASE, { ttl: TTL, signal }, (lease) => lead(lease, listener));
    await Promise.all([campaign, watch()]);
  }

  if (signal.aborted) return;
  run().catch(fail);
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  failure.signal.throwIfAborted();
}

async function lead(lease: Lease, listener: ElectionListener): Promise<void> {
  listener.leading(lease.token);
  lease.signal.addEventListener("abort", () => listener.leading(undefined));
  while (!lease.signal.aborted) {
    await lease.setValue((typeof lease.value === "number" ? lease.value : 0) + 1).catch((error) => {
      // The lease's signal says when an unanswered write has cost it the term.
      if (!isOutage(error)) throw error;
    });
    await rest(ROUND_MS, lease.signal);
  }
}

function isOutage(error: unknown): boolean {
  const { code } = error as LeaseError;
  return code === "UNAVAILABLE" || code === "OUTCOME_UNKNOWN";
}

function rest(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      signal.removeEventListener("abort", end);
      resolve();
    };
    signal.addEventListener("abort", end);
    setTimeout(end, signal.aborted ? 0 : ms);
  });
}
