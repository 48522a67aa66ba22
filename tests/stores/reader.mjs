// Reads one object, and reports how many sockets then keep the process alive.
import { Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";

const store = s3({ ...JSON.parse(process.argv[2]), transport: nodeHttp() });
const { body } = await new Leases({ store }).objects.read("doc");
const sockets = process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap").length;
console.log(JSON.stringify({ text: Buffer.from(body).toString(), sockets }));
