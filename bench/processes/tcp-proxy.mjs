// Holds back all that clients send to a loopback port, as distance would. Each line in sets for how long.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";

let delay = 0;
const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ host: "127.0.0.1", port: Number(process.argv[2]), noDelay: true });
  client.on("data", (bytes) => setTimeout(() => upstream.write(bytes), delay));
  client.on("error", () => {}).on("close", () => upstream.destroy());
  upstream.on("error", () => client.destroy()).pipe(client);
});
await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 2048 }), "listening");
console.log(JSON.stringify({ host: "127.0.0.1", port: server.address().port }));

for await (const line of createInterface({ input: process.stdin })) {
  ({ delay } = JSON.parse(line));
  console.log("{}");
}
