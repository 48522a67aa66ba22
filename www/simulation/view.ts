import { byId, isAvailable, setAvailable, setText } from "../dom.js";
import { Cluster } from "./cluster.js";
import { Counter } from "./counters.js";
import { Inspector } from "./inspector.js";
import { Narrator } from "./narrator.js";
import { Timeline } from "./timeline.js";

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** Runs a new store and new workers until `signal` aborts. */
export function startSimulation(signal: AbortSignal): void {
  const narrator = new Narrator();
  const timeline = new Timeline();
  const listeners = [narrator, timeline, new Inspector(signal), new Counter("unfenced"), new Counter("fenced")];
  const cluster = new Cluster((happening) => {
    for (const listener of listeners) listener.hear(happening);
    draw();
  }, signal);

  const counting = () => cluster.isTakingTurns && !cluster.down;
  const faults = [
    { id: "pause", possible: counting, cause: () => cluster.pauseHolder() },
    { id: "kill", possible: () => cluster.holder !== undefined || counting(), cause: () => cluster.killHolder() },
    { id: "lose", possible: counting, cause: () => cluster.loseReply() },
    { id: "skew", possible: () => (cluster.skewed ?? cluster.waiter) !== undefined, cause: () => cluster.toggleSkew() },
    { id: "outage", possible: () => true, cause: () => cluster.toggleOutage() },
  ].map((fault) => ({ ...fault, button: byId(fault.id) }));

  for (const { button, cause } of faults) {
    const press = () => {
      if (!isAvailable(button)) return;
      // The end of an outage belongs to the story of its start.
      if (!cluster.down) narrator.beginChapter();
      cause();
      // On a short screen the story would end below the fold. Its heading's scroll margin is the room that it needs.
      byId("story-heading").scrollIntoView({ block: "nearest" });
    };
    button.addEventListener("click", press, { signal });
  }

  function draw(): void {
    for (const { button, possible } of faults) setAvailable(button, possible());
    setText(byId("skew"), cluster.skewed ? "Fix the clock" : "Skew a clock");
    setText(byId("outage"), cluster.down ? "Restore the store" : "Take store down");
    byId("skew").classList.toggle("active", cluster.skewed !== undefined);
    byId("outage").classList.toggle("active", cluster.down);
    timeline.draw(cluster);
  }

  function animate(): void {
    if (signal.aborted) return;
    timeline.draw(cluster);
    if (reducedMotion.matches) setTimeout(animate, 1000);
    else requestAnimationFrame(animate);
  }

  draw();
  animate();
}
