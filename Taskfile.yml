version: "3"

vars:
  CACHE: '{{env "XDG_CACHE_HOME" | default (joinPath (env "HOME") ".cache")}}/sgl-diffusion-engine'
  TESTBED: '{{env "SGL_TESTBED" | default (joinPath .CACHE "testbed")}}'

env:
  # A fixed seed makes the property tests repeat. Set RAPID_SEED=0 to explore.
  RAPID_SEED: "1"
  # NVIDIA's binding wraps functions that its own header deprecates.
  CGO_CFLAGS: -O2 -Wno-deprecated-declarations

tasks:
  build:
    desc: Build bin/sgl-diffusion-engine
    cmds:
      - go build -o bin/ ./cmd/sgl-diffusion-engine

  test:
    desc: Run every test but those on real SGLang
    cmds:
      - scripts/test

  testbed:
    desc: Install real SGLang for the CPU, with three tiny models (7 GB)
    cmds:
      - e2e/testbed/setup {{shellQuote .TESTBED}}

  test:sglang:
    desc: Run the tests that need real SGLang
    cmds:
      - scripts/test-sglang

  test:kills:
    desc: Kill the program's processes 1,000 times at random, with an audit after each
    cmds:
      - SGL_KILLS=1000 go test -count=1 -timeout 60m -v -run '^TestRandomKills' ./e2e

  test:simulation:
    desc: Measure the error rates of docs/statistics.md
    cmds:
      - SGL_SIMULATION={{.MACHINE | default "report"}} go test -count=1 -timeout 60m -v -run '^TestErrorRates$' ./verifier

  bench:
    desc: Measure each row of docs/performance.md beside its peer
    deps: [testbed]
    cmds:
      - SGL_TESTBED={{shellQuote .TESTBED}} go test -run '^$' -bench {{.ROWS | default "." | shellQuote}} -benchtime 1x -timeout 60m ./e2e

  dist:
    desc: Build archives with checksums in dist/, for Linux and the macOS client
    cmds:
      - scripts/dist dist

  fuzz:
    desc: Fuzz each parser for a while
    cmds:
      - for: [campaign:FuzzDocuments, controller/engine/diffusion:FuzzCommand, verifier/diffusion:FuzzLog, evidence/trace:FuzzTrace, evidence/trace:FuzzRecovery]
        cmd: go test -run '^$' -fuzztime {{.TIME | default "30s"}} -fuzz {{splitList ":" .ITEM | last}} ./{{splitList ":" .ITEM | first}}

  lint:
    desc: Run golangci-lint, ruff and mypy
    cmds:
      - scripts/lint
