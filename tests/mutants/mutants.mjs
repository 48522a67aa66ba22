// The mutants in rules/. Each removes one safety `rule` from `file` by replacing exact text, and names the `test` in
// tests/core that spells out the schedule which then goes wrong. If a scenario of ./dev explore covers the rule,
// `explore` has arguments with which that must fail too.
import { readdirSync, readFileSync } from "node:fs";

const RULES = new URL("rules/", import.meta.url);

export const mutants = readdirSync(RULES).flatMap((file) => JSON.parse(readFileSync(new URL(file, RULES))));

/** `source` without the mutant's rule. Throws unless each piece of text occurs exactly once. */
export function mutate({ name, file, edits }, source) {
  return edits.reduce((text, [from, to]) => {
    const parts = text.split(from);
    if (parts.length === 2) return parts.join(to);
    throw new Error(
      `The mutant ${name} needs ${JSON.stringify(from)} once in ${file}, and finds it ${parts.length - 1} times. ` +
        `Update it in tests/mutants/rules, then run "./dev mutants ${name}".`,
    );
  }, source);
}
