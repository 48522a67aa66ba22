// What the driver needs of a store.
import type { Answer, Effect, StoreSettings } from "#core";
import { invalid } from "../base/errors.js";
import type { Limits, Store } from "../base/types.js";

export type Bytes = Uint8Array<ArrayBuffer>;
export type EffectOf<Kind extends Effect["kind"]> = Extract<Effect, { kind: Kind }>;
export type StoreEffect = Exclude<Effect, { kind: "sleep" | "sha256" | "callback" | "change" }>;

/** With `keep`, the bytes stay here and the core gets an id for them. */
export interface Reply {
  answer: Answer;
  bytes?: Bytes | undefined;
  keep?: boolean | undefined;
}

/** Takes the length of each chunk of a reply's body, as it arrives. */
export type OnReceived = (bytes: number) => void;

export interface Backend {
  /** May hold credentials. */
  settings: StoreSettings;
  limits?: Limits | undefined;
  /** What the core has learned about the store. */
  quirks?: string | undefined;
  /** Its calls run while a Worker starts up, when there are no timers and no randomness. It must store nothing real. */
  rehearsal?: boolean;
  /** `onCancel` takes what to do if the core stops waiting for the reply. */
  perform(
    effect: StoreEffect,
    body: Bytes,
    onCancel: (cancel: () => void) => void,
    onReceived?: OnReceived,
  ): Reply | Promise<Reply>;
}

export const failed = (code: Extract<Answer, { failed: unknown }>["failed"]["code"], message: string): Reply => ({
  answer: { failed: { code, message } },
});

/** Registered, so that a store made by the ESM copy works in the CommonJS one. The suffix versions `Backend`. */
const backendKey = Symbol.for("bucket-lease.store.2");

/** Behind a function, so that logging a store shows no credentials. */
export function asStore<T extends object>(backend: Backend, methods: T): Store & T {
  return Object.defineProperty(methods, backendKey, { value: () => backend }) as Store & T;
}

export function backendOf(store: Store | undefined): Backend {
  const reveal = (store as { [backendKey]?: () => Backend } | undefined)?.[backendKey];
  if (!reveal)
    throw invalid(
      "`store` must come from s3(), azure(), gcs(), dynamodb(), r2(), sqlite(), memory(), vercelBlob(), netlifyBlobs() or customStore(). For a binding, pass r2(env.BUCKET).",
    );
  return reveal();
}
