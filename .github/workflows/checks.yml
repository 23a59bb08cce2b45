name: checks

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

# The tests mount file systems, enter namespaces and leave orphans, so both containers need privileges and an
# init process. ./dev installs every Debian package itself.
jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        command: [ci, sanitize-units]
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: ./dev ${{ matrix.command }}

  release:
    if: github.ref_type == 'tag' || github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 300
    container:
      image: debian:12
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: ./dev release
