const library = require("bucket-lease");
const { nodeHttp } = require("bucket-lease/node");

globalThis.fetch = undefined;
import("./exercise.mjs")
  .then(({ exercise }) => exercise(library, { ...JSON.parse(process.env.STORE), transport: nodeHttp() }))
  .then((seen) => console.log(JSON.stringify(seen)));
