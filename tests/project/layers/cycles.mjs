// Finds import cycles between files.

/** The fewest imports that lead from `start` back to it. */
function shortestCycle(importsByFile, start) {
  // A Map's iterator visits entries added on the way, which makes this a breadth-first search.
  const routes = new Map([[start, []]]);
  for (const [file, route] of routes) {
    for (const step of importsByFile.get(file) ?? []) {
      if (step.target === start) return [...route, step];
      if (!routes.has(step.target)) routes.set(step.target, [...route, step]);
    }
  }
}

/** Cycles as lists of `{ file, target }` imports: enough of them to show every file that is in one. */
export function findCycles(imports) {
  const importsByFile = Map.groupBy(imports, ({ file }) => file);
  const cycles = [];
  for (const start of importsByFile.keys()) {
    if (cycles.flat().some(({ file }) => file === start)) continue;
    const cycle = shortestCycle(importsByFile, start);
    if (cycle) cycles.push(cycle);
  }
  return cycles;
}
