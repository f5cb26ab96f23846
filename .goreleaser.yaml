version: 2
project_name: infersweep

before:
  hooks:
    - go run ./packaging/extras build

builds:
  - main: ./cmd/infersweep
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/infersweep/infersweep/internal/cli.version=v{{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - examples
      - {src: build/THIRD-PARTY-NOTICES.txt, strip_parent: true}
      - {src: build/man/*, dst: man}
      - {src: build/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The infersweep maintainers
    description: Continuous benchmarking of LLM inference
    license: Apache-2.0
    section: devel
    recommends: [git, ca-certificates]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/infersweep/copyright}
      - {src: build/THIRD-PARTY-NOTICES.txt, dst: /usr/share/doc/infersweep/THIRD-PARTY-NOTICES.txt}
      - {src: README.md, dst: /usr/share/doc/infersweep/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/infersweep/CHANGELOG.md}
      - {src: examples, dst: /usr/share/doc/infersweep/examples, type: tree}
      - {src: docs, dst: /usr/share/doc/infersweep/docs, type: tree}
      - {src: build/man/*, dst: /usr/share/man/man1/}
      - {src: build/completions/infersweep.bash, dst: /usr/share/bash-completion/completions/infersweep}
      - {src: build/completions/_infersweep, dst: /usr/share/zsh/vendor-completions/_infersweep}
      - {src: build/completions/infersweep.fish, dst: /usr/share/fish/vendor_completions.d/infersweep.fish}

changelog:
  disable: true
