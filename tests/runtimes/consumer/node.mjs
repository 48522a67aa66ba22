import { LeaseError, Leases, s3 } from "bucket-lease";
import { nodeHttp } from "bucket-lease/node";
import { exercise } from "./exercise.mjs";

const seen = await exercise({ Leases, LeaseError, s3 }, { ...JSON.parse(process.env.STORE), transport: nodeHttp() });
if (process.moduleLoadList.some((name) => /undici|https/.test(name))) throw new Error("undici or https was loaded");
console.log(JSON.stringify(seen));
