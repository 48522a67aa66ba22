// Lists the imports of TypeScript files. It uses TypeScript's parser, because esbuild drops type-only imports.
import { posix } from "node:path";
import { API } from "typescript/sync";

function resolve(sources, aliases, file, specifier) {
  if (Object.hasOwn(aliases, specifier)) return aliases[specifier];
  if (!specifier.startsWith(".")) return;
  const path = posix.join(posix.dirname(file), specifier);
  const candidates = [".$1ts", ".d.$1ts", "$&"].map((extension) => path.replace(/\.([cm]?)js$/, extension));
  return candidates.find((candidate) => sources.has(candidate));
}

/** `sources` maps each path in the tree to its text. */
export function typeScriptImports(sources, aliases) {
  const parser = new API();
  try {
    return [...sources].flatMap(([file, source]) =>
      parser.createSourceFile(`/${file}`, source).sourceFile.imports.map(({ text, end }) => ({
        file,
        line: source.slice(0, end).split("\n").length,
        text,
        target: resolve(sources, aliases, file, text),
      })),
    );
  } finally {
    parser.close();
  }
}
