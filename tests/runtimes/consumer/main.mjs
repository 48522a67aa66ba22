import { LeaseError, Leases, s3 } from "bucket-lease";
import { exercise } from "./exercise.mjs";

exercise({ Leases, LeaseError, s3 }, JSON.parse(process.env.STORE)).then((seen) => console.log(JSON.stringify(seen)));
