// Appends batches for ever, and prints each acknowledgement.
import { Leases, s3 } from "bucket-lease";
import { append } from "../../examples/merkle-log/sequencer.ts";
import { sleep } from "../support/wait.mjs";

const [options, label] = process.argv.slice(2);
const leases = new Leases({ store: s3(JSON.parse(options)), label, timeout: "60s" });
const EXPECTED = ["LOST", "OUTCOME_UNKNOWN", "BUSY", "UNAVAILABLE"];

for (let batch = 0; ; batch++) {
  const entries = Array.from({ length: 1 + (batch % 7) }, (_, index) => `${label} ${batch} ${index}`);
  try {
    console.log(JSON.stringify({ entries, index: await append(leases, entries, { ttl: "1s", wait: "60s" }) }));
  } catch (error) {
    if (!EXPECTED.includes(error.code)) throw error;
    console.log(JSON.stringify({ entries, refused: error.code, committed: error.committed }));
  }
  // Leaves the other sequencer a gap to poll in.
  await sleep(300);
}
