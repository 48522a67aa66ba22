// `status --succeeded-within`: a monitor's check.
import type { Kind, Leases } from "bucket-lease";
import { usageError } from "../exit.js";
import { KINDS } from "../kinds.js";
import { quote } from "../output.js";
import { roughly, toSecond } from "./times.js";

/** The one record of this name that has runs. An error is passed on, or an outage would pass for a failing job. */
async function findJob(leases: Leases, name: string, kinds: readonly Kind[]) {
  const records = await Promise.all(
    kinds.map(async (kind) => ({ kind, runs: (await leases.inspect(name, { kind }))?.runs ?? [] })),
  );
  const jobs = records.filter(({ runs }) => runs.length > 0);
  if (jobs.length <= 1) return jobs[0];
  const choices = jobs.map(({ kind }) => `--kind ${kind}`).join(" or ");
  throw usageError(`More than one job is called ${quote(name)}. Add ${choices}.`);
}

export async function checkSuccess(leases: Leases, name: string, kind: Kind | undefined, withinMs: number) {
  const job = await findJob(leases, name, kind ? [kind] : KINDS);
  const succeededAt = job?.runs.findLast(({ outcome }) => outcome === "finished")?.endedAt ?? null;
  const ageMs = succeededAt ? Date.now() - succeededAt.getTime() : Number.POSITIVE_INFINITY;
  const ok = ageMs <= withinMs;

  const last = job?.runs.at(-1);
  const sentences = [
    succeededAt
      ? `${quote(name)} last succeeded ${roughly(ageMs)} ago, at ${toSecond(succeededAt)}${ok ? "" : ", which is too long ago"}.`
      : `${quote(name)} has never succeeded.`,
  ];
  if (!last && (await leases.inspect(name, { kind: "every" })))
    sentences.push("Its schedule's first time has not come.");
  else if (!last) sentences.push("It has no runs: run records them with --once, --every or --cron.");
  else if (last.outcome === "running") sentences.push("It is running now.");
  else if (last.outcome !== "finished") {
    sentences.push(`Its last run ${last.outcome}${last.exitCode ? ` with the exit code ${last.exitCode}` : ""}.`);
  }
  return { name, kind: job?.kind ?? null, ok, succeededAt, message: sentences.join(" ") };
}
