const library = require("bucket-lease");

import("./exercise.mjs")
  .then(({ exercise }) => exercise(library, JSON.parse(process.env.STORE)))
  .then((seen) => console.log(JSON.stringify(seen)));
