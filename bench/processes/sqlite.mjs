// Counts up in a SQLite file when told to, by `update` or by a bare transaction that is as durable.
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { Leases } from "../../dist/index.js";
import { sqlite } from "../../dist/node.js";

const [way, file] = process.argv.slice(2);

function bare() {
  const db = new DatabaseSync(file, { timeout: 600_000 });
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  db.exec("CREATE TABLE IF NOT EXISTS counts (name TEXT PRIMARY KEY, count INTEGER)");
  const statements = ["BEGIN IMMEDIATE", "SELECT count FROM counts WHERE name = 'count'", "COMMIT"];
  const [begin, read, commit] = statements.map((sql) => db.prepare(sql));
  const write = db.prepare("INSERT INTO counts VALUES ('count', ?) ON CONFLICT DO UPDATE SET count = excluded.count");
  return () => {
    begin.run();
    write.run((read.get()?.count ?? 0) + 1);
    commit.run();
  };
}

function update() {
  const leases = new Leases({ store: sqlite(file) });
  return () => leases.update("count", { wait: "10m" }, (count = 0) => count + 1);
}

const increment = { bare, update }[way]();
for await (const line of createInterface({ input: process.stdin })) {
  for (let left = JSON.parse(line).count; left > 0; left--) await increment();
  console.log("{}");
}
