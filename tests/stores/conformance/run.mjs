// ./dev conformance: plays the scenarios on a bucket or table that the user names, under a fresh prefix.
import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { buildSync } from "esbuild";
import { play } from "./interpreter.mjs";
import { losingFetch } from "./losses.mjs";
import { scenariosFor } from "./scenarios.mjs";

const SIDE_BY_SIDE = 24;
const PROBE = Symbol.for("bucket-lease.probe");

/** The command line's own settings and credentials, which the package does not export. */
async function loadConnection() {
  const path = (relative) => fileURLToPath(new URL(`../../../${relative}`, import.meta.url));
  const outfile = path(`target/conformance-${process.pid}.mjs`);
  mkdirSync(path("target"), { recursive: true });
  const settings = { bundle: true, format: "esm", platform: "node", packages: "external", tsconfigRaw: "{}" };
  buildSync({ entryPoints: [path("pkg/cli/connection.ts")], outfile, ...settings });
  return import(outfile).finally(() => rmSync(outfile));
}

async function sideBySide(items, each) {
  const queue = items.entries();
  const work = async () => {
    for (const [index, item] of queue) await each(item, index);
  };
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));
}

async function removeAll(store, prefix, timeout) {
  const removed = new Set();
  for (;;) {
    const { keys } = await store[PROBE]({ action: "list", key: prefix }, timeout);
    // A store that is built on a file system goes on listing empty folders.
    const left = keys.filter((key) => !removed.has(key));
    if (left.length === 0) return;
    await sideBySide(left, (key) => store[PROBE]({ action: "delete", key }, timeout).then(() => removed.add(key)));
  }
}

async function run(connect, flags) {
  const { scheme, store, leases, prefix, timeout } = await connect(flags);
  const scenarios = scenariosFor({ objects: scheme !== "dynamodb" }).filter(([title]) => title.includes(flags.only));
  if (scenarios.length === 0) throw new Error(`No scenario's title has ${JSON.stringify(flags.only)} in it.`);
  // A wrong setting is then named once, and not by every scenario.
  await leases.inspect("conformance");
  const scope = `${prefix}conformance-${randomBytes(6).toString("hex")}/`;
  console.log(`Playing ${scenarios.length} scenarios under ${scope}`);

  const open = async (accepted) => (accepted ? (await connect(flags, { fetch: losingFetch(accepted) })).store : store);
  let failed = 0;
  await sideBySide(scenarios, async ([title, steps], index) => {
    try {
      await play(open, `${scope}s${index}/`, steps);
      console.log(`ok    ${title}`);
    } catch (error) {
      failed++;
      console.log(`FAIL  ${title}\n      ${error.message}`);
    }
  });
  await removeAll(store, scope, timeout).catch((error) => console.log(`Delete ${scope} by hand. ${error.message}`));
  console.log(`${scenarios.length - failed} of ${scenarios.length} scenarios passed.`);
  return failed ? 1 : 0;
}

const { addSharedOptions, connect } = await loadConnection();
const command = addSharedOptions(new Command("./dev conformance"))
  .description("Play the conformance suite on a real store, in a new folder under the prefix, and delete that folder.")
  .option("--only <TEXT>", "Only the scenarios with this in their titles.", "");
try {
  process.exitCode = await run(connect, command.parse().opts());
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
