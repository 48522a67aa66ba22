// Durations as people write them.

const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  // A capital M could mean months.
  [/^(m|[mM]in(ute)?s?)$/, 60_000],
  [/^(h|hrs?|hours?)$/i, 3_600_000],
  [/^(d|days?)$/i, 86_400_000],
  [/^(w|weeks?)$/i, 604_800_000],
];

/** NaN if `text` is not a duration. */
export function milliseconds(text: string): number {
  let total = 0;
  const rest = text.replace(/(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*/giy, (_, count: string, unit: string) => {
    total += Number(count) * (UNITS.find(([names]) => names.test(unit))?.[1] ?? Number.NaN);
    return "";
  });
  return rest === "" ? Math.round(total) : Number.NaN;
}
