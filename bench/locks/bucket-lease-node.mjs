import { nodeHttp } from "../../dist/node.js";
import { open as openLeases } from "./bucket-lease.mjs";

export const open = ({ store, checkStore }) => openLeases({ store: { ...store, transport: nodeHttp() }, checkStore });
