/** Enough of an R2 binding, in this process. `behindMs` is how far its clock is behind this one. */
export function fakeBinding() {
  const objects = new Map();
  let writes = 0;
  const binding = {
    behindMs: 0,
    objects,
    head: async (key) => objects.get(key) ?? null,
    get: (key) => binding.head(key),
    delete: async (key) => void objects.delete(key),
    list: async ({ prefix }) => ({ objects: [...objects.values()].filter(({ key }) => key.startsWith(prefix)) }),
    async put(key, body, { onlyIf, ...headers }) {
      if (onlyIf && onlyIf.etagMatches !== objects.get(key)?.etag) return null;
      const [bytes, uploaded] = [body.slice(), new Date(Date.now() - binding.behindMs)];
      const arrayBuffer = async () => bytes.slice().buffer;
      objects.set(key, { key, size: bytes.length, etag: `${++writes}`, uploaded, arrayBuffer, ...headers });
      return objects.get(key);
    },
  };
  return binding;
}
