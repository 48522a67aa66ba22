// Makes one call of a recipe, in a process that a test can kill or stop. Prints its result, or its error's code.
import { Leases, s3 } from "bucket-lease";

const { recipe, store, args } = JSON.parse(process.argv[2]);
const [call] = Object.values(await import(recipe));
const outcome = await call(new Leases({ store: s3(store) }), ...args).then(
  (result) => ({ result }),
  ({ code }) => ({ code }),
);
console.log(JSON.stringify(outcome));
