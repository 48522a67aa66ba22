import { LeaseError, Leases, s3 } from "bucket-lease";
import { exercise } from "./exercise.mjs";

export default {
  fetch: async (request) => Response.json(await exercise({ Leases, LeaseError, s3 }, await request.json())),
};
