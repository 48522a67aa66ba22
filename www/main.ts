import { setUpBucketView } from "./bucket/view.js";
import { setUpCrowdView } from "./crowd/view.js";
import { byId, setText } from "./dom.js";
import { startSimulation } from "./simulation/view.js";

let simulation: AbortController | undefined;

function restartSimulation(): void {
  simulation?.abort();
  simulation = new AbortController();
  startSimulation(simulation.signal);
}

/** Each starts when it is first shown, and goes on behind the others. */
const unstarted = new Map([
  ["simulation", restartSimulation],
  ["crowd", setUpCrowdView],
  ["bucket", setUpBucketView],
]);
const VIEWS = [...unstarted.keys()];

function showView(): void {
  const current = VIEWS.find((view) => location.hash === `#${view}`) ?? "simulation";
  for (const view of VIEWS) {
    byId(`${view}-view`).hidden = view !== current;
    byId(`${view}-link`).setAttribute("aria-current", view === current ? "page" : "false");
  }
  unstarted.get(current)?.();
  unstarted.delete(current);
}

// Only the visitor's browser knows where the site is. The line downloads first, since npm 12 refuses to install a URL.
const tarball = byId<HTMLAnchorElement>("tarball");
setText(tarball, tarball.href);

byId("restart").addEventListener("click", restartSimulation);
addEventListener("hashchange", showView);
showView();
