// Metrics for OpenTelemetry. Set up your SDK first, and pass `metricsListener()` as the `onEvent` of your client.
import { metrics } from "@opentelemetry/api";
import type { LeaseEvent } from "bucket-lease";

export function metricsListener() {
  const meter = metrics.getMeter("bucket-lease");
  const duration = meter.createHistogram("lease.call.duration", { unit: "ms" });
  const waited = meter.createHistogram("lease.call.waited", { unit: "ms" });
  const requests = meter.createCounter("lease.requests");

  return (event: LeaseEvent) => {
    if (event.type !== "call") return;
    // Not the name: each `once` key would become a time series.
    const attributes = { operation: event.operation, outcome: event.outcome };
    duration.record(event.durationMs ?? 0, attributes);
    waited.record(event.waitedMs ?? 0, attributes);
    requests.add(event.requests ?? 0, attributes);
  };
}
