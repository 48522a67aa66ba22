// An esbuild plugin that ends a bundle with the licence of each npm package that has code in it.
import { readdirSync, readFileSync } from "node:fs";

function licenceOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const texts = files.sort().map((file) => readFileSync(`${folder}/${file}`, "utf8").trim());
  if (texts.length > 0) return `${name} ${version}\n\n${texts.join("\n\n")}`;
  if (!license || !author)
    throw new Error(`${name} is bundled, but has no licence file and names no licence and author.`);
  return `${name} ${version}\n\nBy ${author.name ?? author}, under the ${license} licence. Its package has no licence file.`;
}

export const appendLicences = {
  name: "licences",
  setup(esbuild) {
    esbuild.initialOptions.metafile = true;
    esbuild.onEnd(({ errors, metafile, outputFiles }) => {
      if (errors.length > 0) return;
      const folders = Object.entries(Object.values(metafile.outputs)[0].inputs)
        .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
        .flatMap(([path]) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
      const licences = [...new Set(folders)].sort().map(licenceOf).join("\n\n-----\n\n").replaceAll("*/", "* /");
      const [bundle] = outputFiles;
      bundle.contents = Buffer.from(
        `${bundle.text}/*! This file contains parts of these packages.\n\n${licences}\n*/\n`,
      );
    });
  },
};
