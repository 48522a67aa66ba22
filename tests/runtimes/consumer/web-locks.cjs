const { Leases, s3 } = require("bucket-lease");
const required = require("bucket-lease/web-locks");

const leases = new Leases({ store: s3(JSON.parse(process.env.STORE)) });

import("bucket-lease/web-locks").then(async (imported) => {
  const tryAs = (mode) => imported.lockManager(leases).request("a", { mode, ifAvailable: true }, Boolean);
  const tryBoth = async () => [await tryAs("shared"), await tryAs("exclusive")];
  console.log(JSON.stringify(await required.lockManager(leases).request("a", { mode: "shared" }, tryBoth)));
});
