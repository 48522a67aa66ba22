// The built site, served from a subfolder of a plain static server.
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";

const FOLDER = "/some/folder/";
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".png": "image/png",
};

/** `urls` are the same site on two origins. */
export async function startSite() {
  const outDir = await mkdtemp(join(tmpdir(), "bucket-lease-www-"));
  const configFile = fileURLToPath(new URL("../../../www/vite.config.mjs", import.meta.url));
  await build({ configFile, logLevel: "error", build: { outDir } });

  async function serve(request, response) {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const file = join(outDir, pathname.slice(FOLDER.length) || "index.html");
    const body = pathname.startsWith(FOLDER) && (await readFile(file).catch(() => null));
    if (body) response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "application/octet-stream" }).end(body);
    else response.writeHead(404).end();
  }

  const servers = [createServer(serve), createServer(serve)];
  await Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  return {
    urls: servers.map((server) => new URL(`http://127.0.0.1:${server.address().port}${FOLDER}`)),
    async stop() {
      for (const server of servers) server.close().closeAllConnections();
      await rm(outDir, { recursive: true, force: true });
    },
  };
}
