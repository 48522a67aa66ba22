// Adds to its own count in a shared value, and reports each update that was acknowledged, until it is killed.
import { writeSync } from "node:fs";
import { Leases } from "bucket-lease";
import { sqlite } from "bucket-lease/node";

const [file, id, padding = 0] = process.argv.slice(2);
const leases = new Leases({ store: sqlite(file), timeout: "60s" });
const add = (counts = {}) => ({ ...counts, [id]: (counts[id] ?? 0) + 1, padding: "x".repeat(padding) });
const report = (message) => writeSync(1, `${JSON.stringify(message)}\n`);

try {
  for (;;) report({ count: (await leases.update("counts", { wait: "5m" }, add))[id] });
} catch ({ code, message }) {
  report({ code, message });
}
