// The results as one SVG: a panel of bars for each comparison, and two for contention.
export const LOCK_NAMES = {
  "bucket-lease": "bucket-lease, fetch",
  "bucket-lease-node": "bucket-lease, node:http",
  bare: "Two bare PUTs",
  aws4fetch: "aws4fetch lock",
  sdk: "SDK lock",
  verrou: "Verrou on Redis",
};
const STORES = { s3: "Requests per acquisition", r2: "The same at one write a second" };
const [PANEL_WIDTH, PANEL_HEIGHT, COLUMNS] = [430, 189, 2];
const [LABEL_WIDTH, LONGEST_BAR, ROW_HEIGHT] = [165, 200, 24];
const [OURS, THEIRS] = ["#0b62c4", "#9aa4af"];

function panel({ title, bars }, index) {
  const scale = LONGEST_BAR / Math.max(...bars.map(({ value }) => value));
  const rows = bars.map(({ label, value, colour }, row) => {
    const [y, width] = [38 + row * ROW_HEIGHT, Math.max(1, Math.round(value * scale))];
    return [
      `<text x="${LABEL_WIDTH - 8}" y="${y + 13}" text-anchor="end">${label}</text>`,
      `<rect x="${LABEL_WIDTH}" y="${y}" width="${width}" height="17" fill="${colour}"/>`,
      `<text x="${LABEL_WIDTH + width + 6}" y="${y + 13}">${value.toPrecision(3)}</text>`,
    ].join("");
  });
  const [x, y] = [(index % COLUMNS) * PANEL_WIDTH, Math.floor(index / COLUMNS) * PANEL_HEIGHT];
  const heading = `<text x="16" y="26" font-weight="bold">${title}</text>`;
  return [`<g transform="translate(${x} ${y})">`, heading, ...rows, "</g>"].join("\n");
}

export function plot(comparisons, curves) {
  const lockBar = ([lock, value]) => ({
    label: LOCK_NAMES[lock],
    value,
    colour: lock.startsWith("bucket-lease") ? OURS : THEIRS,
  });
  const crowdBar = ({ waiters, requests }) => ({ label: `${waiters} waiters`, value: requests, colour: OURS });
  const panels = [
    ...comparisons.map(({ title, ms }) => ({ title: `${title} (ms)`, bars: Object.entries(ms).map(lockBar) })),
    ...Object.entries(STORES).map(([store, title]) => ({
      title: `${title} (simulated)`,
      bars: curves.filter((point) => point.store === store).map(crowdBar),
    })),
  ];
  const [width, height] = [COLUMNS * PANEL_WIDTH, Math.ceil(panels.length / COLUMNS) * PANEL_HEIGHT + 10];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>bucket-lease beside the alternatives. Shorter bars are better.</title>
<rect width="100%" height="100%" fill="#fff"/>
${panels.map(panel).join("\n")}
</svg>
`;
}
