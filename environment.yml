# The tools that ./dev installs into .tools/env.
channels:
  - conda-forge
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - nodejs=24
  # Stores that the tests and benchmarks run against.
  - minio-server
  - minio-client
  - seaweedfs
  - garage
  - redis-server
  # Other runtimes, and an independent reader of Zarr arrays.
  - deno
  - bun
  - zarr
