// What is inside a `Transport`.
import { invalid } from "../base/errors.js";
import type { Transport } from "../base/types.js";
import type { Bytes, EffectOf, OnReceived, Reply } from "../driver/backend.js";

export type Send = (
  request: EffectOf<"http">,
  body: Bytes,
  onCancel: (cancel: () => void) => void,
  onReceived?: OnReceived,
) => Promise<Reply>;

/** Registered, since transports are bundled apart from the main entry. The suffix versions `Send`. */
const sendKey = Symbol.for("bucket-lease.transport.1");

export function asTransport(send: Send): Transport {
  return Object.defineProperty({}, sendKey, { value: send }) as Transport;
}

export function senderOf(transport: Transport): Send {
  const send = (transport as { [sendKey]?: Send } | null)?.[sendKey];
  if (!send) throw invalid('`transport` must be the result of calling nodeHttp(), from "bucket-lease/node".');
  return send;
}
