// What to do on the stores for which `policy`, `cors` or `lifecycle` has no document to print.
import { type Scheme, type SharedFlags, schemeOf, spelt } from "../connection.js";
import { usageError } from "../exit.js";

const ADVICE: Record<"policy" | "cors" | "lifecycle", Partial<Record<Scheme, string>>> = {
  policy: {
    az: "Assign the role Storage Blob Data Contributor on the container, or make a SAS with the permissions rwdl, and t to update blobs that have tags.",
    gs: "Grant the role roles/storage.objectUser on the bucket.",
    sqlite: "Let its users write the file and its folder.",
  },
  cors: {
    az: "Run: az storage cors add --services b --methods GET HEAD PUT DELETE --origins ORIGIN --allowed-headers '*' --exposed-headers '*'",
    gs: "Allow GET, HEAD, PUT and DELETE, with the headers that docs/stores.md lists for Google.",
    dynamodb: "DynamoDB allows every origin already.",
    sqlite: "No browser can reach a file.",
  },
  lifecycle: {
    az: "In a lifecycle management policy, expire blobs under the prefix's once/ folder only, and old versions anywhere.",
    gs: "Expire live objects under the prefix's once/ folder only, with matchesPrefix, and noncurrent ones anywhere.",
    dynamodb: "Run `bucket-lease sweep`, which deletes the items that hold nothing.",
    sqlite: "Run `bucket-lease sweep` from time to time.",
  },
};

export function refuseOtherStores(command: keyof typeof ADVICE, flags: SharedFlags): void {
  const scheme = schemeOf(flags);
  const advice = ADVICE[command][scheme];
  const unless = command === "lifecycle" && scheme !== "sqlite" ? " without --retention" : "";
  if (advice) throw usageError(`${command} prints nothing for ${spelt(scheme)}${unless}. ${advice}`);
}
