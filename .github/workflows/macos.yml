name: macOS
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build
      - run: make test
      - name: Set up, use and remove the hooks
        run: |
          HOME=$(mktemp -d)
          bin/nemesis selftest
          bin/nemesis setup claude gemini cursor
          bin/nemesis doctor
          bin/nemesis shell -- true 2>&1 | grep 'level hooks'
          bin/nemesis uninstall
