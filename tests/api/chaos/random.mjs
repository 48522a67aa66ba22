import { createHash } from "node:crypto";

/** A repeatable stream of choices for each seed. */
export function seeded(seed) {
  let draws = 0;
  const below = (limit) => createHash("sha256").update(`${seed}/${draws++}`).digest().readUInt32BE() % limit;
  return { below, pick: (choices) => choices[below(choices.length)] };
}
