// `update` on a SQLite file, beside a bare transaction.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { interleave, mapValues, median, percent, range, startProcess, timed } from "../measure.mjs";

const UPDATES = 4_000;
const WAYS = ["update", "bare"];

function count(children, total) {
  for (const child of children) child.send({ count: total / children.length });
  return Promise.all(children.map((child) => child.next(undefined, { timeout: 600_000 })));
}

async function compare(processes) {
  // Not the temporary folder, which may be in memory.
  const folder = mkdtempSync("target/sqlite-");
  const children = Object.fromEntries(WAYS.map((way) => [way, []]));
  try {
    for (const way of range(processes).flatMap(() => WAYS)) {
      children[way].push(startProcess("sqlite", [way, join(folder, way)]));
      await count(children[way].slice(-1), 1_000);
    }
    const turns = await interleave(5, WAYS, (way) => timed(() => count(children[way], UPDATES)));
    const { update, bare } = mapValues(turns, (ms) => Math.round((1000 * UPDATES) / median(ms)));
    return {
      measure: `\`update\` on a SQLite file, from ${processes === 1 ? "one process" : `${processes} processes`}`,
      target: "a third of a bare transaction's rate",
      measured: `${update.toLocaleString("en")} a second, ${percent(update / bare)} of a bare transaction's ${bare.toLocaleString("en")}`,
      met: update * 3 >= bare,
    };
  } finally {
    await Promise.all(Object.values(children).flatMap((each) => each.map((child) => child.kill())));
    rmSync(folder, { recursive: true });
  }
}

export const sqlite = async () => [await compare(1), await compare(4)];
