name: tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          # A test upgrades from the last release.
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Get the operators' CRDs from their charts
        run: bash .ci/fetch-crds "$RUNNER_TEMP/crds"
      - run: bash .ci/run
        env:
          MOORAGE_CRDS: ${{ runner.temp }}/crds
