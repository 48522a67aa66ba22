// Writes the repository that the release workflow runs in into the manifests in this folder. npm refuses provenance
// without it, and both registries resolve the README's relative links against it.
import { readFileSync, writeFileSync } from "node:fs";

const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = process.env;
if (!server || !repository) throw new Error("Only the release workflow knows the repository, and this is not it.");
const url = `${server}/${repository}`;

const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));
edit("package.json", (text) => {
  return `${JSON.stringify({ ...JSON.parse(text), repository: { type: "git", url: `git+${url}.git` } }, null, 2)}\n`;
});
edit("Cargo.toml", (text) =>
  text.replace(/^repository = .*\n/m, "").replace("[package]\n", `$&repository = "${url}"\n`),
);
