// Separate clients at the latencies of real stores, on virtual time (crowds.rs).
import { percent, runExample } from "../measure.mjs";

/** The least share of a lone client's rate, and the most requests for each call. */
const TARGETS = {
  "S3 update 64": [1, 7],
  "S3 withLease 64": [0.85, 10],
  "S3 fair 64": [0.7, 13],
  "Google update 16": [0.9, 10],
};
const LONGEST_FAIR_WAIT_MS = 5_000;

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

function describe({ rate, requests, calls, failed, p99Ms }, share) {
  const speed = `${rate.toPrecision(3)} a second${share === undefined ? "" : `, ${percent(share)}`}`;
  return `${speed}; ${requests.toFixed(1)} requests each; 99% in ${seconds(p99Ms)}; ${failed} of ${calls} failed`;
}

export async function crowds() {
  const lines = await runExample("crowds");
  const loops = lines.filter(({ clients }) => clients);
  const rows = loops.map(({ store, call, clients, result }) => {
    // A fair caller too is set against a lone plain one, which needs no listing.
    const lone = loops.find((line) => line.store === store && (line.call === "update") === (call === "update"));
    const [share, target] = [result.rate / lone.result.rate, TARGETS[`${store} ${call} ${clients}`]];
    return {
      measure: `${store}, \`${call}\`, ${clients} looping`,
      measured: describe(result, share),
      target: target && `≥ ${percent(target[0])}; ≤ ${target[1]} requests`,
      met: target && share >= target[0] && result.requests <= target[1],
    };
  });
  const { arriving } = lines.find((line) => line.arriving);
  const [plain, beside] = lines.find((line) => line.besideMs).besideMs;
  return [
    ...rows,
    {
      measure: "S3, a new client for each fair call, 9 a second",
      measured: describe(arriving),
      target: `none waits over ${seconds(LONGEST_FAIR_WAIT_MS)}`,
      met: arriving.longestMs <= LONGEST_FAIR_WAIT_MS,
    },
    {
      measure: "Five updates of one key, without and with a 429 on another",
      measured: `${plain} and ${beside} ms`,
      target: "no slower",
      met: beside <= plain,
    },
  ];
}
