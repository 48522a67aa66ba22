// Loopback servers that answer as a test tells them to, and clients of them.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";

export const CREDENTIALS = { accessKeyId: "test-key-id", secretAccessKey: "test-secret-key" };
export const ETAG = { etag: '"v1"' };

/** `answer(response, request)` is called for each request. With `tls`, a key and certificate, it serves https. */
export async function serve(t, answer, tls) {
  const [requests, sockets] = [[], []];
  const server = (tls ? https : http).createServer({ ...tls, keepAliveTimeout: 60_000 }, (request, response) => {
    requests.push(request);
    answer(response, request);
  });
  server.on("connection", (socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { server, requests, sockets, endpoint: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}` };
}

export const storeOptions = (endpoint) => ({ endpoint, bucket: "bucket", credentials: CREDENTIALS });

export function clientOf(endpoint, { agent, timeout = "30s", transport = nodeHttp({ agent }) } = {}) {
  const store = s3({ ...storeOptions(endpoint), transport: transport ?? undefined });
  return new Leases({ store, checkStore: false, timeout });
}

/** The transport's own function, for what the core's retries would hide. */
export function sendOnce(url, { agent, body = new Uint8Array(), onCancel = () => {}, ...request } = {}) {
  const send = nodeHttp({ agent })[Symbol.for("bucket-lease.transport.1")];
  return send({ method: "GET", url, headers: [], limit: 1_000, bodyUse: "parsed", ...request }, body, onCancel);
}

/** A self-signed certificate. `name` is such as "IP:127.0.0.1". */
export function certificate(t, name) {
  const folder = mkdtempSync(join(tmpdir(), "bucket-lease-tls-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert";
  execFileSync("openssl", [...args.split(" "), "-addext", `subjectAltName=${name}`], { cwd: folder, stdio: "pipe" });
  return { key: readFileSync(join(folder, "key")), cert: readFileSync(join(folder, "cert")) };
}
