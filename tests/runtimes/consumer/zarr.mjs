import { Leases, s3 } from "bucket-lease";
import { set, zarrStore } from "bucket-lease/zarr";
import * as zarr from "zarrita";

const store = zarrStore(new Leases({ store: s3(JSON.parse(process.env.STORE)) }), "cells.zarr");
const array = await zarr.create(store, { shape: [4], chunkShape: [4], dtype: "int32", fillValue: 0 });
await Promise.all([set(array, [zarr.slice(0, 2)], 1), set(array, [zarr.slice(2, 4)], 2)]);
console.log(JSON.stringify([...(await zarr.get(array)).data]));
