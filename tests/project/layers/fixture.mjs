import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Writes `files`, from path to text, into a temporary folder called `name`, and returns the folder. */
export function writeTree(t, name, files) {
  const directory = mkdtempSync(join(tmpdir(), "bucket-lease-layers-"));
  t.after(() => rmSync(directory, { recursive: true }));
  for (const [file, text] of Object.entries(files)) {
    const path = join(directory, name, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  return join(directory, name);
}
