import { bytes, headers, required } from "../base/arguments.js";
import type { Body, ObjectHeaders, Objects } from "../base/types.js";
import type { Client } from "../driver/client.js";
import { FIRST_BODY } from "../driver/effects.js";
import { run } from "../driver/operation.js";

export function objectsOf(client: Client): Objects {
  async function put(key: string, version: string | null, content: Body, given: ObjectHeaders | undefined) {
    const [checkedKey, checkedHeaders] = [required("key", key, "string"), headers(given) ?? null];
    const body = await bytes(content);
    const put = { version, body: { id: FIRST_BODY, size: body.length }, headers: checkedHeaders };
    return (await run<"version">(client, { object: [checkedKey, { put }] }, { body })) as { version: string };
  }

  return {
    async read(key) {
      const { object, bytes } = await run<"object">(client, { object: [required("key", key, "string"), "read"] });
      return bytes ? { body: bytes, version: object.version, headers: object.headers } : null;
    },

    create: (key, body, given) => put(key, null, body, given),

    replace: async (key, version, body, given) => put(key, required("version", version, "string"), body, given),

    async update(key, change, given) {
      required("change", change, "function");
      return run<"version">(
        client,
        { object: [required("key", key, "string"), { update: headers(given) ?? null }] },
        {
          async callback(_, old) {
            const changed = await change(old ?? null);
            return { answer: "done", bytes: changed === undefined ? changed : await bytes(changed), keep: true };
          },
        },
      );
    },
  };
}
