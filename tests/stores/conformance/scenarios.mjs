// Which scenarios there are for a store. README.md says what their files' names mean.
import { readdirSync, readFileSync } from "node:fs";

const folder = new URL("scenarios/", import.meta.url);

/** As [title, steps]. Without a `wire` there is no reply to lose. */
export function scenariosFor({ objects = true, wire = true } = {}) {
  const fits = (file) =>
    (objects ? file !== "tables.json" : !file.endsWith("objects.json")) && (wire || !file.startsWith("lost-"));
  return readdirSync(folder)
    .filter(fits)
    .flatMap((file) => Object.entries(JSON.parse(readFileSync(new URL(file, folder)))));
}
