import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { inCheckout, MANIFEST } from "./checkout.mjs";

export const TARBALL = `${MANIFEST.name}-${MANIFEST.version}.tgz`;

/** Packs dist/ as it stands, and gives the bytes. */
export async function packTarball() {
  const folder = await mkdtemp(join(tmpdir(), "bucket-lease-pack-"));
  try {
    const args = ["pack", "--ignore-scripts", "--no-update-notifier", `--pack-destination=${folder}`];
    await promisify(execFile)("npm", args, { cwd: inCheckout("") });
    return await readFile(join(folder, TARBALL));
  } finally {
    await rm(folder, { recursive: true });
  }
}
