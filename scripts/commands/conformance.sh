# conformance OPTION...: Run the conformance suite on the bucket or table that --bucket names, under a fresh prefix.
need_build_tools 22
node scripts/build.mjs
node tests/stores/conformance/run.mjs "$@"
