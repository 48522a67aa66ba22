// What examples/counter.rs does, from Node.
import { Leases, s3 } from "bucket-lease";

const [endpoint, bucket, times] = process.argv.slice(2);
const onEvent = (event) => event.type === "busy" && console.error(event.message);
const leases = new Leases({ store: s3({ endpoint, bucket }), label: `node-${process.pid}`, onEvent });

for (let done = 0; done < Number(times); done++) {
  const report = await leases.withLease("counter", { wait: "2 min" }, async (lease) => {
    const count = (lease.value ?? 0) + 1;
    await lease.setValue(count);
    return { token: lease.token, count };
  });
  console.log(JSON.stringify(report));
}
