import { fileURLToPath } from "node:url";
import { spawnProgram } from "../../support/children.mjs";

const TSC = fileURLToPath(new URL("../../../node_modules/.bin/tsc", import.meta.url));

/** Type-checks the project in `cwd`, and gives its errors, each with the lines that explain it. */
export async function typeErrors(t, cwd, ...flags) {
  const args = ["--project", ".", "--pretty", "false", ...flags];
  const { code, stdout, stderr } = await spawnProgram(t, TSC, { args, cwd }).exited;
  if (code !== 0 && !stdout.includes("error TS")) throw new Error(`tsc did not run: ${stdout}${stderr}`);
  return stdout.split(/\n(?! )/).filter(Boolean);
}
