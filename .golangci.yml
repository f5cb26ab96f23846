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
      # The usual set, less QF1008: p.Claim.Name says more than p.Name.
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
        plan:
          list-mode: lax
          files: ["**/internal/plan/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/plan
        result:
          list-mode: lax
          files: ["**/internal/result/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/result
        sim:
          list-mode: lax
          files: ["**/internal/sim/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/sim
        measure:
          list-mode: lax
          files: ["**/internal/measure/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/measure
            - github.com/infersweep/infersweep/internal/result
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/report
            - github.com/infersweep/infersweep/internal/result
        run:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/run
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/measure
            - github.com/infersweep/infersweep/internal/result
        gate:
          list-mode: lax
          files: ["**/internal/gate/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/gate
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/result
            - github.com/infersweep/infersweep/internal/run
            - github.com/infersweep/infersweep/internal/report
        experiment:
          list-mode: lax
          files: ["**/internal/experiment/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/, desc: breaks the import rule}]
          allow:
            - github.com/infersweep/infersweep/internal/base
            - github.com/infersweep/infersweep/internal/experiment
            - github.com/infersweep/infersweep/internal/plan
            - github.com/infersweep/infersweep/internal/result
            - github.com/infersweep/infersweep/internal/run
            - github.com/infersweep/infersweep/internal/report
        project:
          list-mode: lax
          files: ["**/internal/project/**", "!$test"]
          deny: [{pkg: github.com/infersweep/infersweep/internal/cli, desc: breaks the import rule}]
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
    staticcheck:
      # The usual set, less QF1008: p.Claim.Name says more than p.Name.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    goimports:
      local-prefixes: [github.com/infersweep/infersweep]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
