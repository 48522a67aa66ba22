// Links within the site. They are all relative, so that it works from any folder.
import { posix } from "node:path";
import { isRelative } from "../../scripts/release/markdown.mjs";

/** The address of `to`, which may have an anchor, on the page `from`. */
export const addressOn = (from, to) => posix.relative(posix.dirname(from), to);

const valuesOf = (html, names) =>
  Array.from(String(html).matchAll(new RegExp(`<[^<>]+?\\s(?:${names})="([^"]*)"`, "g")), ([, value]) => value);

/** Throws unless each link of each page leads to one of the files, and to an anchor that is in it. */
export function checkLinks(files) {
  const pages = [...files.keys()].filter((path) => path.endsWith(".html"));
  const anchors = new Map(pages.map((page) => [page, new Set(valuesOf(files.get(page), "id"))]));
  const isLive = (page, address) => {
    const [file, anchor] = decodeURI(address).split("#");
    const target = file ? posix.join(posix.dirname(page), file) : page;
    // The demo's anchors name its views.
    return files.has(target) && (!anchor || target === "index.html" || (anchors.get(target)?.has(anchor) ?? true));
  };
  const dead = pages.flatMap((page) =>
    valuesOf(files.get(page), "href|src")
      .filter((address) => isRelative(address) && !isLive(page, address))
      .map((address) => `${page}: ${address}`),
  );
  if (dead.length > 0) throw new Error(`These links lead nowhere:\n${[...new Set(dead)].join("\n")}`);
}
