version: "2"

run:
  build-tags: [trino]

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, revive, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    # Imports run one way, top to bottom; docs/architecture.md shows the layers.
    depguard:
      rules:
        foundation:
          files: ["**/internal/{schema,sqltext,suggest,project,duckdb,qvd}/**", "**/internal/trino/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest]
          deny: &own [{pkg: tidemark/, desc: imports run from the upper layers to the lower}]
        source:
          files: ["**/internal/source/**", "!**/sourcetest/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest, tidemark/internal/project,
            tidemark/internal/duckdb, tidemark/internal/trino, tidemark/internal/qvd, tidemark/internal/source]
          deny: *own
        mart:
          files: ["**/internal/mart/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/duckdb, tidemark/internal/trino, tidemark/internal/mart]
          deny: *own
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest, tidemark/internal/project,
            tidemark/internal/source$, tidemark/internal/mart$, tidemark/internal/plan]
          deny: *own
        run:
          files: ["**/internal/load/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest, tidemark/internal/project,
            tidemark/internal/source$, tidemark/internal/mart$, tidemark/internal/plan]
          deny: *own
        publish:
          files: ["**/internal/publish/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest, tidemark/internal/project, tidemark/internal/qvd,
            tidemark/internal/duckdb, tidemark/internal/source/postgres, tidemark/internal/source/mysql, tidemark/internal/mart$,
            tidemark/internal/load, tidemark/internal/publish]
          deny: *own
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/sqltext, tidemark/internal/suggest, tidemark/internal/project,
            tidemark/internal/source$, tidemark/internal/mart$, tidemark/internal/plan, tidemark/internal/load, tidemark/internal/publish$]
          deny: *own
        schedule:
          files: ["**/internal/schedule/**", "!$test"]
          deny: *own
        front:
          files: ["**/internal/{cli,server,console}/**", "!$test"]
          list-mode: lax
          allow: [tidemark/internal/schema, tidemark/internal/project, tidemark/internal/mart$, tidemark/internal/load, tidemark/internal/engine,
            tidemark/internal/schedule, tidemark/internal/server, tidemark/internal/console,
            tidemark/internal/publish$]
          deny: *own

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
