// Values for the names in prelude.d.ts.
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";
import * as library from "./offline.mjs";
import { codeBlocks } from "./snippets.mjs";

function database() {
  const db = new DatabaseSync(":memory:");
  db.exec(codeBlocks().find(({ code }) => code.startsWith("CREATE TABLE prices")).code);
  db.exec("INSERT INTO prices (sku, cents) VALUES ('tea', 400)");
  return db;
}

export async function standIns() {
  const leases = new library.Leases({ store: library.memory() });
  const nothing = async () => {};
  // Ends the snippets that run until they are told to stop.
  const shutdown = new AbortController();
  return {
    ...library,
    leases,
    lease: await leases.acquire("the snippet's lease"),
    ctx: { waitUntil: nothing },
    get signal() {
      setTimeout(() => shutdown.abort(), 200);
      return shutdown.signal;
    },
    accessKeyId: "id",
    secretAccessKey: "secret",

    zarr,
    array: await zarr.create(zarr.root(zarrStore(leases, "weather.zarr")), {
      shape: [365, 100],
      chunkShape: [30, 100],
      dtype: "float32",
    }),
    january: 1,
    february: 2,

    db: database(),
    csv: "a,b",
    svg: "<svg/>",
    order: { id: "order-1" },
    accountOf: async () => "account-1",
    alertSomeone: nothing,
    buildSite: nothing,
    charge: async () => ({ receipt: "receipt-1" }),
    compact: nothing,
    dispatchJobs: () => sleep(20),
    fulfil: async () => ({ shipped: true }),
    importBatch: async (cursor) => ({ cursor: cursor + 1, done: cursor >= 2 }),
    processOrder: nothing,
    render: async () => "<p>Hello</p>",
    sendEmail: nothing,
    sendReport: nothing,
    ship: async () => ({ tracking: "parcel-1" }),
  };
}
