// What `run` passes on from whoever started it, as flock does.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { spawnProgram } from "../support/children.mjs";
import { startMinio } from "../support/servers.mjs";
import { until } from "../support/wait.mjs";
import { CLEAN_ENV, CLI, envOf } from "./cli.mjs";

const minio = await startMinio();
const cwd = mkdtempSync(join(tmpdir(), "inherited-"));
after(() => Promise.all([minio.stop(), rmSync(cwd, { recursive: true })]));
const env = { ...CLEAN_ENV, ...envOf(await minio.newBucket()), NODE: process.execPath, CLI, SHELL: "/bin/sh" };
const RUN = '"$NODE" "$CLI" run';
const read = (file) => readFileSync(join(cwd, file), { encoding: "utf8", flag: "a+" });

/** With no terminal, wherever the tests run. */
const bash = (t, line, JOB) => spawnProgram(t, "setsid", { args: ["bash", "-c", line], env: { ...env, JOB }, cwd });

describe("run inherits", { concurrency: 2 }, () => {
  test("descriptors, and adds none of Node's pipes", async (t) => {
    // Node keeps a spare /dev/null open, which cannot be told from one that was passed.
    // A glob, since $(ls) would race with the shell's closing of that very pipe.
    const list = "for fd in /proc/$$/fd/*; do [ ! -e $fd ] || [ $fd -ef /dev/null ] || basename $fd; done";
    const files = "3< <(echo piped) 9>nine 20>twenty";
    const job = `cat <&3; echo written >&9; ${list}`;
    const direct = await bash(t, `sh -c "$JOB" ${files}`, job).exited;
    const { stdout, stderr } = await bash(t, `${RUN} fds -- sh -c "$JOB" ${files}`, job).exited;
    assert.deepEqual([stdout, stderr, read("nine")], [direct.stdout, "", "written\n"]);
    assert.match(stdout, /^piped\n(\d+\n)*20\n/);
  });

  for (const [how, line] of Object.entries({
    "its own": `nohup ${RUN} own -- sh -c "$JOB"`,
    "a script's": `nohup sh -c '${RUN} script -- sh -c "$JOB"; exit $?'`,
  })) {
    test(`${how} nohup`, async (t) => {
      const job = `trap 'exit 4' USR1; echo "[$PPID, $$]"; while :; do sleep 0.1; done`;
      const child = bash(t, `${line}; exit $?`, job);
      const pids = await child.next();
      for (const pid of pids) process.kill(pid, "SIGHUP");
      process.kill(pids[0], "SIGUSR1");
      assert.equal((await child.exited).code, 4);
    });
  }

  test("a nohup that has left no mark", async (t) => {
    const job = `trap 'exit 4' USR1; echo $PPID; while :; do sleep 0.1; done`;
    const child = bash(t, `nohup env -u _ ${RUN} unmarked -- sh -c "$JOB"; exit $?`, job);
    const pid = await child.next();
    for (const signal of ["SIGHUP", "SIGUSR1"]) process.kill(pid, signal);
    assert.equal((await child.exited).code, 4);
  });

  test("nohup at a terminal that then hangs up", async (t) => {
    const JOB = "echo started; until [ -e go ]; do sleep 0.1; done; echo finished";
    const line = `nohup ${RUN} terminal -- sh -c "$JOB" & echo $$; wait`;
    const terminal = spawnProgram(t, "script", { args: ["-qec", line, "/dev/null"], env: { ...env, JOB }, cwd });
    t.after(() => writeFileSync(join(cwd, "go"), ""));
    const shell = await terminal.next();
    await until("the job to start", () => read("nohup.out").includes("started"));
    process.kill(-shell, "SIGHUP");
    await terminal.exited;
    writeFileSync(join(cwd, "go"), "");
    await until("the job to finish", () => read("nohup.out").includes("finished"));
  });
});
