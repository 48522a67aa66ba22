// Measures the rows named in the arguments, or all of them, and prints the results as Markdown.
import { writeFile } from "node:fs/promises";
import { availableParallelism, cpus, loadavg } from "node:os";
import { LOCK_NAMES, plot } from "./plot.mjs";
import { keys, refresh, turns, verrou } from "./rows/callers.mjs";
import { simulated, takeover, waiters } from "./rows/contention.mjs";
import { crowds } from "./rows/crowds.mjs";
import { cpu, latency, requests } from "./rows/cycles.mjs";
import { fair, killed, locks, together } from "./rows/queue.mjs";
import { commit, leases, memory, steps } from "./rows/scale.mjs";
import { sqlite } from "./rows/sqlite.mjs";
import { cold, size, worker } from "./rows/start.mjs";
import { starvation } from "./rows/starvation.mjs";
import { sweep } from "./rows/sweep.mjs";
import { counters, throttled, updates } from "./rows/updates.mjs";
import { burst, first } from "./rows/workers.mjs";
import { stopServers } from "./servers.mjs";

const ROWS = {
  ...{ requests, latency, cpu, cold, worker, first, size },
  ...{ updates, counters, throttled, turns, verrou, refresh, starvation, keys, burst, sqlite },
  ...{ crowds, waiters, takeover, fair, killed, locks, together, simulated, leases, memory, steps, sweep, commit },
};
const PLOT = "target/bench/performance.svg";

function printTable(head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${lines.join("\n")}`);
}

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(ROWS, name));
if (unknown !== undefined) {
  console.error(`There is no row ${JSON.stringify(unknown)}. The rows are: ${Object.keys(ROWS).join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
const results = [];
try {
  for (const name of asked.length > 0 ? asked : Object.keys(ROWS)) {
    const began = performance.now();
    results.push(...[await ROWS[name]()].flat());
    console.error(`${name} took ${Math.round((performance.now() - began) / 1000)} s`);
  }
} finally {
  await stopServers();
}

printTable(
  ["Measure", "Measured"],
  results.map(({ measure, measured }) => [measure, measured]),
);
// The alternatives' rows have no target.
const missed = results.filter(({ target, met }) => target && !met);
console.log(missed.length === 0 ? "\nNo target was missed." : "\nThese miss their targets:\n");
for (const { measure, target } of missed) console.log(`- ${measure}. Target: ${target}.`);
const comparisons = results.flatMap(({ comparison }) => comparison ?? []);
if (comparisons.length > 0) {
  const cells = (lock) => comparisons.map(({ ms }) => ms[lock]?.toPrecision(3) ?? "–");
  printTable(
    ["In ms", ...comparisons.map(({ title }) => title)],
    Object.entries(LOCK_NAMES).map(([lock, name]) => [name, ...cells(lock)]),
  );
}
if (asked.length === 0) {
  await writeFile(PLOT, plot(comparisons, results.find(({ curves }) => curves).curves));
  console.log(`\nThe plot is in ${PLOT}.`);
}
