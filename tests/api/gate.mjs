/** A job that runs until the test calls `finish(result)`. */
export function gate() {
  const [start, end] = [Promise.withResolvers(), Promise.withResolvers()];
  const job = {
    runs: 0,
    started: start.promise,
    finish: end.resolve,
    run() {
      job.runs++;
      start.resolve();
      return end.promise;
    },
  };
  return job;
}
