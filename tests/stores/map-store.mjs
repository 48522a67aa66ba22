// The four methods of a custom store, on a Map. Tests replace one to give it a flaw.
export function mapMethods(rows = new Map()) {
  return {
    rows,
    async get(key) {
      const row = rows.get(key);
      return row ? { ...row, ageMs: Date.now() - row.written } : null;
    },
    async put(key, body, { ifVersion, headers }) {
      if ((rows.get(key)?.version ?? null) !== ifVersion) return null;
      rows.set(key, { body, headers, version: crypto.randomUUID(), written: Date.now() });
      return rows.get(key).version;
    },
    async delete(key, { ifVersion }) {
      if (!ifVersion || rows.get(key)?.version === ifVersion) rows.delete(key);
    },
    async *list(prefix) {
      for (const [key, { body }] of [...rows]) if (key.startsWith(prefix)) yield { key, size: body.length };
    },
  };
}

export const withStatus = ({ checks }, wanted) =>
  checks.filter(({ status }) => status === wanted).map(({ check }) => check);
