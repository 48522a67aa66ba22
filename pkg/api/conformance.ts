// The core's conformance suite, for "bucket-lease/conformance".
import type { CONFORMANCE, LeasesInternals } from "../base/internal.js";
import { Caller } from "../driver/caller.js";
import type { Client } from "../driver/client.js";
import { run } from "../driver/operation.js";

export const conformanceOf =
  (client: Client): LeasesInternals[typeof CONFORMANCE] =>
  async (conformance) =>
    (await run<"checks">(new Caller(client), { conformance })).checks;
