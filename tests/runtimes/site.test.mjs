// The site in Chromium. Its tests are run from this one file, so that they share a build and a browser.
import { after, describe } from "node:test";
import { bucketTests } from "./site/bucket.mjs";
import { simulationTests } from "./site/simulation.mjs";
import { stopVisiting } from "./site/visitor.mjs";

after(stopVisiting);

describe("the site", { concurrency: true }, () => {
  describe("the simulation", { concurrency: 4 }, simulationTests);
  describe("use my bucket", { concurrency: 4 }, bucketTests);
});
