// Fulfils one order by the recipe, in a process that a test can kill. It hangs in the step after the charge.
import { Leases, s3 } from "bucket-lease";

const { recipe, store, order } = JSON.parse(process.argv[2]);
globalThis.charge = async () => ({ receipt: "from the killed process" });
globalThis.ship = () => new Promise(() => console.log('"shipping"'));

const { fulfilOrder } = await import(recipe);
await fulfilOrder(new Leases({ store: s3(store) }), order);
