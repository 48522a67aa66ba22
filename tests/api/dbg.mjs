import { Leases, memory } from "bucket-lease";
import { lockManager } from "bucket-lease/web-locks";
import { randomProgram, runProgram } from "./programs.mjs";

const now = Date.now;
const extra = 0;
const m = (store) => lockManager(new Leases({ store, timeout: "60s" }), { ttl: "1h" });
const run = eval("(" + String(runProgram).replace("60_000", "6000") + ")");
await Promise.all(
  process.argv
    .slice(2)
    .map(Number)
    .map(async (seed) => {
      const steps = randomProgram(seed, 24);
      const expected = await run(steps, [m(memory())]);
      for (const { state } of expected.trace) state.held = [...new Set(state.held)];
      const store = memory(),
        outsider = m(store);
      const isRepeat = (lock, at, all) =>
        lock.mode === "shared" && all.slice(0, at).some(({ name }) => name === lock.name);
      const query = () =>
        outsider.query().then((all) => ({ ...all, held: all.held.filter((...it) => !isRepeat(...it)) }));
      try {
        await run(steps, [m(store), m(store), m(store)], { expected, hearsOfSteals: false, observer: { query } });
        console.log(seed, "ok");
      } catch (e) {
        const [t, x] = JSON.parse(e.message.slice(e.message.indexOf("[")));
        console.log("SEED", seed);
        const f = (s) =>
          JSON.stringify([s.step, s.calls.map((c) => c.id + ":" + c.got), s.state])
            .replaceAll('"', "")
            .replaceAll("exclusive", "X")
            .replaceAll("shared", "S");
        for (const s of t.slice(-6)) console.log(" ", f(s));
        console.log("  want", f(x));
      }
    }),
);
process.exit();
