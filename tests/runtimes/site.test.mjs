// The site in Chromium. Its tests are run from this one file, so that they share a build and a browser.
import { after, describe } from "node:test";
import { bucketTests } from "./site/bucket.mjs";
import { manualTests } from "./site/manual.mjs";
import { problemTests } from "./site/problems.mjs";
import { simulationTests } from "./site/simulation.mjs";
import { stopVisiting } from "./site/visitor.mjs";

after(stopVisiting);

describe("the site", { concurrency: 4 }, () => {
  describe("the simulation", { concurrency: 4 }, simulationTests);
  describe("use my bucket", { concurrency: 2 }, bucketTests);
  describe("a bucket with a problem", { concurrency: 3 }, problemTests);
  describe("the manual and the reference", { concurrency: 1 }, manualTests);
});
