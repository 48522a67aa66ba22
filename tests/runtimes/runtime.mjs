// Stands in for Lambda's runtime: loads the handler from the working directory, and calls it for each line of stdin.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [file, name] = process.argv[2].split(".");
const handler = (await import(pathToFileURL(`${file}.mjs`)))[name];

for await (const line of createInterface({ input: process.stdin })) {
  const { event, timeoutMs, env } = JSON.parse(line);
  Object.assign(process.env, env);
  const deadline = Date.now() + timeoutMs;
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => deadline - Date.now() };
  const ending = await handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ thrown: error.message }),
  );
  console.log(JSON.stringify({ ending }));
}
