// The core's store trait, for stores that JavaScript implements.
import type { Backend, Bytes, EffectOf, OnReceived, Reply } from "../driver/backend.js";

export const PAGE_SIZE = 1_000;

/** What comes with a request. */
export interface Try {
  body: Bytes;
  /** Takes what to do if the core stops waiting for the reply. */
  onCancel(cancel: () => void): void;
  onReceived: OnReceived | undefined;
}

/** One call is one try. The core checks each reply, and decides what an exception means. */
export type HostStore = {
  [Kind in "get" | "put" | "delete" | "list"]: (request: EffectOf<Kind>, thisTry: Try) => Promise<Reply>;
};

const threw = (error: unknown): Reply => ({
  answer: { threw: error instanceof Error ? error.message : "an unknown error" },
});

export function performedBy(
  store: HostStore,
  failure: (error: unknown, method: string) => Reply = threw,
): Backend["perform"] {
  return (effect, body, onCancel, onReceived) =>
    store[effect.kind as keyof HostStore](effect as never, { body, onCancel, onReceived }).catch((error) =>
      failure(error, effect.kind),
    );
}
