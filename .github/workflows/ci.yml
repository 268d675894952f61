---
name: CI
"on":
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  test:
    # The lab boots machines of its own, so this needs a virtual machine and root, not a container.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the keys that the lab's Debian is checked with
        run: sudo apt-get update -qq && sudo apt-get install -y -qq debian-archive-keyring
      - name: Lint, test, and run the scenarios
        run: sudo .ci/run
