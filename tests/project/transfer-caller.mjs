// Makes one transfer by the recipe, in a process that a test can kill.
import { Leases, s3 } from "bucket-lease";

const { recipe, store, details } = JSON.parse(process.argv[2]);
const { transfer } = await import(recipe);
await transfer(new Leases({ store: s3(store), timeout: "60s" }), details);
