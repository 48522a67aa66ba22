import { once } from "node:events";

export const KEYS = { accessKeyId: "test-key-id", secretAccessKey: "test-secret" };

/** Listens on loopback until the test ends, and gives the host and port. */
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
