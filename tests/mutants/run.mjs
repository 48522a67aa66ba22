// ./dev mutants: removes one safety rule at a time from a copy of the sources, and fails unless a test notices each.
import { mutants, mutate } from "./mutants.mjs";
import { build, copySources, read, run, write } from "./scratch.mjs";

const SEEDS = 200;

/** The first of these core tests to fail, if any does. With no filter, all of them run. */
function failingTest(program, ...filter) {
  const { status, stdout, stderr } = run(program, filter);
  const failed = stdout.match(/^test (\S+) \.\.\. FAILED$/m)?.[1];
  if (failed || (status === 0 && /test result: ok\. [1-9]/.test(stdout))) return failed;
  throw new Error(`The tests neither passed nor failed:\n${stdout}${stderr}`);
}

function failingSeed() {
  const { status, stdout, stderr } = run(build({ simulator: true }).simulator, ["--seeds", String(SEEDS)]);
  const failed = stdout.match(/^Seed (\d+) FAILED: (.*)/m);
  if (failed) return `the simulator's seed ${failed[1]} (${failed[2].slice(0, 100)})`;
  if (status !== 0) throw new Error(`The simulator neither passed nor failed:\n${stdout}${stderr}`);
}

/** The exploration that `mutant.explore` gives the arguments of must fail. */
function failingSchedule({ explore }) {
  const { stdout, stderr } = run(build({ simulator: true }).simulator, ["explore", ...explore.split(" ")]);
  const failed = stdout.match(/^The scenario \w+ FAILED: (.*)/m);
  if (failed) return `the exploration of ${explore} (${failed[1].slice(0, 100)})`;
  throw new Error(`The exploration of ${explore} covers this rule, and did not fail:\n${stdout}${stderr}`);
}

function catcherOf(mutant, alwaysSimulate) {
  const source = read(mutant.file);
  write(mutant.file, mutate(mutant, source));
  try {
    const { core } = build({ simulator: alwaysSimulate || mutant.explore });
    const test = failingTest(core, "--exact", mutant.test) ?? failingTest(core);
    const catchers = [test ?? failingSeed()];
    if (test && alwaysSimulate) catchers.push(failingSeed() ?? `none of ${SEEDS} seeds`);
    if (mutant.explore) catchers.push(failingSchedule(mutant));
    return catchers[0] && catchers.join(`\n${" ".repeat(24)}and `);
  } finally {
    write(mutant.file, source);
  }
}

const names = process.argv.slice(2).filter((argument) => argument !== "--sim");
const unknown = names.find((name) => !mutants.some((mutant) => mutant.name === name));
if (unknown !== undefined) {
  console.error(`There is no mutant ${JSON.stringify(unknown)}. Usage: ./dev mutants [--sim] [NAME...]\n`);
  for (const { name, rule } of mutants) console.error(`  ${name.padEnd(22)}${rule}`);
  process.exit(2);
}

console.error("Building and testing an unchanged copy. The first build takes a minute or two.");
await copySources();
try {
  const failure = failingTest(build({ simulator: true }).core) ?? failingSeed();
  if (failure) throw new Error(`This fails: ${failure}`);
} catch (error) {
  console.error(`The unchanged copy must pass first. ${error.message}`);
  process.exit(1);
}

const chosen = mutants.filter(({ name }) => names.length === 0 || names.includes(name));
const missed = [];
for (const mutant of chosen) {
  try {
    const catcher = catcherOf(mutant, process.argv.includes("--sim"));
    if (!catcher) throw new Error(`No test fails without this rule: ${mutant.rule}.`);
    console.log(`${mutant.name.padEnd(21)} caught by ${catcher}`);
  } catch (error) {
    missed.push(mutant.name);
    console.log(`${mutant.name.padEnd(22)}NOT CAUGHT. ${error.message}`);
  }
}
console.log(`\n${chosen.length - missed.length} of ${chosen.length} mutants were caught.`);
if (missed.length > 0) {
  console.log(`Run the others again with: ./dev mutants ${missed.join(" ")}`);
  process.exitCode = 1;
}
