// set, the store and the single writer, on MinIO behind the fault proxy.
import { after, before, describe } from "node:test";
import { startMinio } from "../../support/servers.mjs";
import { setCases } from "./set-cases.mjs";
import { sharedLine } from "./support.mjs";
import { writerCases } from "./writer-cases.mjs";

describe("bucket-lease/zarr", () => {
  let minio;
  before(async () => {
    minio = await startMinio();
  });
  after(() => minio?.stop());

  const setUp = (t) => sharedLine(t, minio);
  describe("set", { concurrency: 4 }, () => setCases(setUp));
  describe("withWriter", { concurrency: 4 }, () => writerCases(setUp));
});
