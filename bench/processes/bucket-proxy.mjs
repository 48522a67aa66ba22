// The tests' proxy in front of a bucket. Each line in may change it, and is answered with the requests since the last.
import { createInterface } from "node:readline";
import { startProxy } from "../../tests/support/proxy.mjs";

const proxy = await startProxy({ options: JSON.parse(process.argv[2]) });
console.log(JSON.stringify(proxy.options));

for await (const line of createInterface({ input: process.stdin })) {
  const { delay, limitWrites } = JSON.parse(line);
  if (delay !== undefined) {
    proxy.clearRules();
    proxy.rule({ delay });
  }
  if (limitWrites) proxy.limitWrites();
  console.log(JSON.stringify({ requests: proxy.log.length }));
  proxy.clearLog();
}
