// The CPU of one job of each size in turn, on MinIO or, with no settings, in memory.
import { Leases, memory, s3 } from "../../dist/index.js";

const { sizes, store } = JSON.parse(process.argv[2]);
const leases = new Leases({ store: store ? s3(store) : memory() });
const ms = [];
for (const size of sizes) {
  const before = process.cpuUsage();
  await leases.once(crypto.randomUUID(), async ({ step }) => {
    for (let index = 0; index < size; index++) await step(`step-${index}`, () => index);
  });
  const { user, system } = process.cpuUsage(before);
  ms.push((user + system) / 1000);
}
console.log(JSON.stringify({ ms }));
