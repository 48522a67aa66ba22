// Lists the imports of a crate's files, by resolving each path to the file of the deepest module that it names.
import { posix } from "node:path";
import { scanPaths } from "./rust-paths.mjs";

const keyOf = (path) => path.join("::");
const moduleOf = (file) => (file === "lib.rs" ? [] : file.replace(/(\/mod)?\.rs$/, "").split("/"));

/** `sources` maps each path in the tree to its text. */
export function rustImports(sources) {
  /** A module has several files if `#[path]` chooses one for each platform. */
  const filesOfModule = new Map();
  /** From the path of a name that a `use` makes, to the path that it stands for. */
  const bindings = new Map();
  const mentions = [];

  for (const [file, source] of sources) {
    const module = moduleOf(file);
    const { paths, placed } = scanPaths(source);
    filesOfModule.set(keyOf(module), [file]);
    for (const [name, places] of Map.groupBy(placed, ({ name }) => name)) {
      const files = places.map(({ path }) => posix.join(posix.dirname(file), path));
      filesOfModule.set(keyOf([...module, name]), files);
    }
    for (const path of paths) {
      const line = source.slice(0, path.offset).split("\n").length;
      mentions.push({ ...path, file, line, scope: [...module, ...path.scope] });
    }
  }

  /** The path from the crate's root, or undefined if the path does not start at one of the crate's modules. */
  function absolute({ scope, segments: [first, ...rest] }) {
    if (first === "crate") return rest;
    if (first === "self") return [...scope, ...rest];
    if (first === "super") {
      return absolute({ scope: scope.slice(0, -1), segments: rest[0] === "super" ? rest : ["self", ...rest] });
    }
    const start = bindings.get(keyOf([...scope, first])) ?? [...scope, first];
    if (filesOfModule.has(keyOf(start))) return [...start, ...rest];
  }

  function filesOf(path) {
    return filesOfModule.get(keyOf(path)) ?? (path.length > 0 ? filesOf(path.slice(0, -1)) : ["lib.rs"]);
  }

  /** The file that the first re-export along `path` leads to. */
  function originOf(path) {
    const bound = path.map((_, index) => bindings.get(keyOf(path.slice(0, index + 1)))).find(Boolean);
    return bound && filesOf(bound)[0];
  }

  for (const mention of mentions) {
    const path = mention.binds && mention.binds !== "*" && absolute(mention);
    const name = keyOf([...mention.scope, mention.binds]);
    // A function may be re-exported under its module's name, and then longer paths still mean the module.
    if (path && !filesOfModule.has(name)) bindings.set(name, path);
  }
  return mentions.flatMap((mention) => {
    const path = absolute(mention);
    if (!path) return [];
    const { file, line, segments } = mention;
    return filesOf(path).map((target) => ({ file, line, text: keyOf(segments), target, origin: originOf(path) }));
  });
}
