import { Leases, memory } from "bucket-lease";
import { set, zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";

const store = zarrStore(new Leases({ store: memory() }));
const array = await zarr.create(store, { shape: [4], chunkShape: [4], dtype: "int32" });
await set(array, null, 1);
// @ts-expect-error the cells are numbers
await set(array, null, "one");
