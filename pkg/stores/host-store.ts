// The core's store trait, for stores that JavaScript implements.
import type { Backend, Bytes, EffectOf, OnReceived, Reply } from "../driver/backend.js";

/** One call is one try. The core checks each reply, and decides what an exception means. */
export interface HostStore {
  get(request: EffectOf<"get">, body: Bytes, onReceived?: OnReceived): Promise<Reply>;
  put(request: EffectOf<"put">, body: Bytes): Promise<Reply>;
  delete(request: EffectOf<"delete">): Promise<Reply>;
  list(request: EffectOf<"list">): Promise<Reply>;
}

export function performedBy(store: HostStore): Backend["perform"] {
  return (effect, body, _, onReceived) =>
    store[effect.kind as keyof HostStore](effect as never, body, onReceived).catch((error) => ({
      answer: { threw: error instanceof Error ? error.message : "an unknown error" },
    }));
}
