version: "2"

run:
  build-tags: [upstream]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    staticcheck:
      # The usual set, less QF1008: p.Topology.GPUs says more than p.GPUs.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    # Imports go one way; docs/architecture.md has the same table.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
        model:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
        sim:
          list-mode: lax
          files: ["**/internal/sim/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/sim
        runfolder:
          list-mode: lax
          files: ["**/internal/runfolder/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
        upstream:
          list-mode: lax
          files: ["**/internal/upstream/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/plan
        measure:
          list-mode: lax
          files: ["**/internal/measure/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/measure
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/report
        run:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/measure
            - github.com/infersweep/infersweep/internal/run
        gate:
          list-mode: lax
          files: ["**/internal/gate/**", "!$test", "!**/forgetest/**"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/run
            - github.com/infersweep/infersweep/internal/report
            - github.com/infersweep/infersweep/internal/gate
        experiment:
          list-mode: lax
          files: ["**/internal/experiment/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/model
            - github.com/infersweep/infersweep/internal/runfolder
            - github.com/infersweep/infersweep/internal/upstream
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/run
            - github.com/infersweep/infersweep/internal/measure
            - github.com/infersweep/infersweep/internal/report
            - github.com/infersweep/infersweep/internal/experiment
        project:
          list-mode: lax
          files: ["**/internal/project/**", "!$test"]
          deny:
            - {pkg: github.com/infersweep/infersweep/internal/cli, desc: breaks the import rule}
            - {pkg: github.com/infersweep/infersweep/internal/testbed, desc: only tests use the testbed}
        pyjson:
          list-mode: lax
          files: ["$all", "!**/internal/upstream/**"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/upstream/pyjson, desc: call a codec of upstream}]
        executors:
          list-mode: lax
          files: ["$all", "!**/internal/run/executor/**", "!$test"]
          deny:
            - {pkg: github.com/infersweep/infersweep/internal/run/executor/local, desc: ask the executor's traits}
            - {pkg: github.com/infersweep/infersweep/internal/run/executor/slurm, desc: ask the executor's traits}
            - {pkg: github.com/infersweep/infersweep/internal/run/executor/ssh, desc: ask the executor's traits}
            - {pkg: github.com/infersweep/infersweep/internal/run/executor/kubernetes$, desc: ask the executor's traits}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print.*|os\.Std(out|err)|log\.(Print|Fatal).*)$
          msg: only cli prints, to the writers that it is given
        - pattern: ^os\.Exit$
          msg: only main exits
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^cmd/|^packaging/|_test\.go$)
        linters: [forbidigo]
      - path: _test\.go$
        linters: [gocognit]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/infersweep/infersweep]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
