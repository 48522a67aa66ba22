// The chaos run's checkers must be able to fail.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { violations } from "./checker.mjs";
import { unlinearizable } from "./history.mjs";

const record = "leases/a";

/** A holder writes and expires, and the next one writes. `spoil` edits that story. */
function brokenBy(spoil) {
  const first = { id: "x", token: 1, count: 1 };
  const story = {
    versions: [
      { token: 1, holder: { id: "A" } },
      { token: 1, holder: { id: "A" }, value: first },
      { token: 2, holder: { id: "B" }, value: first },
      { token: 2, holder: null, value: { id: "y", token: 2, count: 2 } },
    ],
    reports: [
      { type: "acquired", token: 1 },
      { type: "held", token: 1, from: 10, at: 11 },
      { type: "write", id: "x", outcome: "done" },
      { type: "acquired", token: 2 },
      { type: "held", token: 2, from: 20, at: 21 },
      { type: "write", id: "late", outcome: "LOST" },
      { type: "locked", mode: "exclusive", from: 20, until: 30 },
      { type: "locked", mode: "shared", from: 30, until: 40 },
    ],
    strays: [],
  };
  spoil(story);
  const bodies = story.versions.map((version, write) => JSON.stringify({ ...version, write, history: [] }));
  const writes = [...bodies, ...story.strays].map((body, index) => {
    const ifMatch =
      index > 0 &&
      createHash("md5")
        .update(bodies[index - 1])
        .digest("hex");
    return { record, body, ifMatch, accepted: true };
  });
  const reports = story.reports.map((report) => ({ record, ...report }));
  const found = violations({ writes, reports, finals: { [record]: bodies.at(-1) } });
  return [...new Set(found.map((line) => line.slice(0, 2)))];
}

test("the checker passes a clean run", () =>
  assert.deepEqual(
    brokenBy(() => {}),
    [],
  ));

const SPOILERS = {
  "P1: a token given twice": ({ reports }) => reports.push({ type: "acquired", token: 2 }),
  "P1: a token that does not rise": ({ versions }) => versions.push({ ...versions[3], holder: { id: "C" } }),
  "P2: a deposed holder's write": ({ versions }) => Object.assign(versions[3].value, { token: 1 }),
  "P2: a lost update": ({ versions }) => Object.assign(versions[3].value, { count: 1 }),
  "P3: done, and not applied": ({ reports }) => reports.push({ type: "write", id: "z", outcome: "done" }),
  "P3: refused, and applied": ({ reports }) => reports.push({ type: "write", id: "y", outcome: "LOST" }),
  "P3: another result than the stored one": ({ reports }) => reports.push({ type: "result", id: "z" }),
  "P3: an accepted write that left no trace": ({ strays }) => strays.push("{}"),
  "P4: two that hold": ({ reports }) => reports.push({ type: "held", token: 1, from: 22, at: 23 }),
  "P6: a reader beside a writer": ({ reports }) => Object.assign(reports.at(-1), { from: 29 }),
};
for (const [title, spoil] of Object.entries(SPOILERS)) {
  test(`the checker catches ${title}`, () => assert.deepEqual(brokenBy(spoil), [title.slice(0, 2)]));
}

const update = (wrote, saw) => [{ kind: "update", wrote }, { saw }];
const take = (saw) => [{ kind: "take" }, { saw }];
const acquire = (token, saw) => [{ kind: "acquire" }, { token, saw }];
const write = (token, wrote) => [{ kind: "write", token, wrote }, {}];
const unanswered = ([call]) => [call];
const refused = ([call]) => [call, { refused: true }];

/** Each is the last value, and then calls that follow one another. */
const HISTORIES = {
  "good:all-kinds": ["c", update("a"), acquire(5, "a"), write(5, "b"), take("b"), update("c")],
  "good:unknown-lands-late": ["a", unanswered(update("a")), take(), acquire(5, "a")],
  "good:unknown-never-lands": ["a", update("a"), unanswered(take()), unanswered(update("b")), acquire(5, "a")],
  "bad:lost-update": ["c", update("a"), update("b", "a"), update("c", "a")],
  "bad:last-update-lost": ["a", update("a"), update("b", "a")],
  "bad:taken-twice": [undefined, update("a"), take("a"), take("a")],
  "bad:write-after-takeover": ["a", acquire(5), acquire(6), write(5, "a")],
  "bad:write-after-update": ["b", acquire(5), update("a"), write(5, "b")],
  "bad:refused-write-seen": ["a", acquire(5), refused(write(5, "a"))],
  "bad:token-falls": [undefined, acquire(6), acquire(5)],
};

test("the linearizability checker rejects the bad histories, and only those", () => {
  const [reports, finals] = [[], {}];
  for (const [record, [final, ...calls]] of Object.entries(HISTORIES)) {
    finals[record] = JSON.stringify({ value: { id: final } });
    for (const [id, [call, end]] of calls.entries()) {
      reports.push({ type: "call", record, id, at: 2 * id, ...call });
      if (end) reports.push({ type: "return", record, id, at: 2 * id + 1, ...end });
    }
  }
  const bad = Object.keys(HISTORIES).filter((record) => record.startsWith("bad:"));
  assert.deepEqual(unlinearizable({ reports, finals }), bad.sort());
});
