// A Vite plugin that puts the rest of the site beside the demo. Each part gives its files as a Map of path to contents.
import { packTarball, TARBALL } from "../../scripts/release/tarball.mjs";
import { checkLinks } from "./links.mjs";
import { buildManual } from "./manual.mjs";
import { buildReference } from "./reference.mjs";
import { buildSearch } from "./search.mjs";

export const site = {
  name: "site",
  transformIndexHtml: { order: "pre", handler: (html) => html.replaceAll("%TARBALL%", TARBALL) },
  generateBundle: {
    // After Vite has made the demo's page, so that its links are checked too.
    order: "post",
    async handler(_, demo) {
      const [tarball, reference] = await Promise.all([packTarball(), buildReference()]);
      const pages = new Map([...reference.files, ...buildManual(reference.pageOf)]);
      const files = new Map([...pages, ...(await buildSearch(pages)), [TARBALL, tarball]]);
      checkLinks(new Map([...Object.values(demo).map(({ fileName, source }) => [fileName, source]), ...files]));
      for (const [fileName, source] of files) this.emitFile({ type: "asset", fileName, source });
    },
  },
};
