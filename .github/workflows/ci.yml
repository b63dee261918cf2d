name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    container:
      # Ubuntu has Chromium only as a snap, and no headless shell.
      image: python:3.11-bookworm
      # Bubblewrap and Podman make namespaces and mounts. Tests that kill a server need an init
      # to reap its orphans, and Chromium needs more than Docker's 64 MB of shared memory.
      options: --privileged --init --shm-size=2g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      # The Makefile installs the S3 server for the backup's test with this.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
