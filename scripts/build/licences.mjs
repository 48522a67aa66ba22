// The licences of the npm packages that have code in the bundles. Each bundle names its own, and one file has the texts.
import { readdirSync, readFileSync } from "node:fs";
import { publish } from "./files.mjs";

const FILE = "LICENSES-BUNDLED.txt";

const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

function licenceOf(folder) {
  const { name, version, license, author } = manifestOf(folder);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const texts = files.sort().map((file) => readFileSync(`${folder}/${file}`, "utf8").trim());
  if (texts.length > 0) return `${name} ${version}\n\n${texts.join("\n\n")}`;
  if (!license || !author)
    throw new Error(`${name} is bundled, but has no licence file and names no licence and author.`);
  return `${name} ${version}\n\nBy ${author.name ?? author}, under the ${license} licence. Its package has no licence file.`;
}

/** The folders of the packages in a bundle, by esbuild's metafile. */
export function bundledPackages(metafile) {
  const folders = Object.entries(Object.values(metafile.outputs)[0].inputs)
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  return [...new Set(folders)].sort();
}

/** A comment that bundlers keep. */
export function licenceNotice(folders) {
  if (folders.length === 0) return "";
  const names = folders.map(manifestOf).map(({ name, license }) => `${name} (${license})`);
  return `/*! This file contains parts of ${names.join(", ")}. See bucket-lease/dist/${FILE}. */\n`;
}

export function publishLicences(folders) {
  publish(`dist/${FILE}`, `${[...new Set(folders)].sort().map(licenceOf).join("\n\n-----\n\n")}\n`);
}
