import { site } from "./site/plugin.mjs";

export default {
  root: import.meta.dirname,
  // Relative paths, so that the files work from any folder of any static host.
  base: "./",
  // The package carries its wasm inline.
  build: {
    chunkSizeWarningLimit: 3000,
    modulePreload: { polyfill: false },
    rolldownOptions: { checks: { pluginTimings: false } },
  },
  plugins: [site],
  worker: { format: "es" },
  preview: { host: "127.0.0.1" },
};
