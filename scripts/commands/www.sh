# www [--build]: Build the site, with the demo, the manual and the reference, into www/dist and serve it on loopback; or only build it.
[[ $# == 0 || $* == --build ]] || { say "Usage: ./dev www [--build]" && exit 2; }
need_build_tools 22 # for Vite
node scripts/build.mjs
node_modules/.bin/vite build www
(($# > 0)) || exec node_modules/.bin/vite preview www
