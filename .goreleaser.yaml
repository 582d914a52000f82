version: 2
project_name: sweep

before:
  hooks:
    - go run ./cmd/internal/notices LICENSES.txt

builds:
  - main: ./cmd/sweep
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/sweep/sweep/sweep/cli.version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, NOTICES.md, LICENSES.txt, docs]

changelog:
  disable: true
