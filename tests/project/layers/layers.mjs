// The layers of src/ and pkg/, and the rules that follow from them.
//
//   order      A layer may import itself and earlier layers. Layers in one inner list may not import each other.
//   loose      The files that may lie outside a folder.
//   banned     Earlier layers that a layer may not import all the same.
//   separate   Folders whose members may not import each other, with the members that any of them may import.
//   guarded    Specifiers that only the given layers may import.
//   aliases    Specifiers that stand for a file of the tree.

export const RUST = {
  order: [
    ...[
      "base",
      "store",
      "backends",
      "register",
      "record",
      "name",
      "lease",
      "commit",
      "acquire",
      "task",
      "cleanup",
      "objects.rs",
    ],
    ...["runtime", "api", "custom", "js", "lib.rs"],
  ],
  loose: /^(lib|objects)\.rs$/,
  banned: {
    ...Object.fromEntries(
      ["register", "record", "name", "lease", "commit", "acquire", "task", "cleanup", "objects.rs"].map((it) => [
        it,
        ["backends"],
      ]),
    ),
  },
  separate: { backends: ["http"] },
};

export const TYPESCRIPT = {
  order: [
    "base",
    "driver",
    "stores",
    "api",
    "index.ts",
    "entries",
    "conformance.ts",
    ["http", "web-locks", "zarr", "platforms", "cli"],
  ],
  loose: /^(index|conformance)\.ts$|\.d\.ts$/,
  guarded: { "#core": ["driver", "stores", "api"] },
  aliases: {
    "bucket-lease": "index.ts",
    "bucket-lease/node": "entries/node.ts",
    "bucket-lease/conformance": "conformance.ts",
    "bucket-lease/http": "http/index.ts",
    "bucket-lease/web-locks": "web-locks/index.ts",
    "bucket-lease/zarr": "zarr/index.ts",
  },
};

const layerOf = (file) => file.split("/")[0];
const rankOf = ({ order }, layer) => order.findIndex((entry) => [entry].flat().includes(layer));
/** "s3" for both backends/s3.rs and backends/s3/mod.rs, and "mod" for backends/mod.rs. */
const memberOf = (file) => file.split("/")[1].replace(/\.rs$/, "");

/** Why `file` may not lie where it does, if it may not. */
export function placeProblem(layers, file) {
  if (!file.includes("/")) return layers.loose.test(file) ? undefined : "lies outside every layer";
  if (rankOf(layers, layerOf(file)) < 0) return `${layerOf(file)} is not a layer`;
}

/** Why an import is not allowed, if it is not. `origin` is the file that `target` re-exports the name from. */
export function importProblem(layers, { file, text, target, origin = target }) {
  const from = layerOf(file);
  const importers = layers.guarded?.[text];
  if (Array.isArray(importers) && !importers.includes(from)) return `only ${importers.join(", ")} may import it`;
  if (!target) return;
  if (target === "lib.rs") return "a path through the crate root hides the layer";

  const to = layerOf(target);
  const [fromRank, toRank] = [rankOf(layers, from), rankOf(layers, to)];
  if (fromRank < 0 || toRank < 0) return;
  if (from !== to) {
    const allowed = toRank < fromRank && !layers.banned?.[from]?.includes(to);
    return allowed ? undefined : `${from} may not import ${to}`;
  }

  const shared = layers.separate?.[from];
  if (!shared || layerOf(origin) !== from) return;
  const [member, other] = [memberOf(file), memberOf(origin)];
  if (member === "mod" || ["mod", member, ...shared].includes(other)) return;
  return `${from}/${member} may not import ${from}/${other}`;
}
