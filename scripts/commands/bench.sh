# bench [ROW...]: Measure requests, time, CPU and size beside the alternatives. Takes about 20 minutes.
need_all_tools

if [[ bench/package-lock.json -nt bench/node_modules/.package-lock.json ]]; then
  say "Installing the alternatives into bench/"
  npm ci --prefix bench --ignore-scripts --loglevel=error >&2
fi
node scripts/build.mjs
node bench/run.mjs "$@"
