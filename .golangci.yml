version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - fatcontext
    - forbidigo
    - funlen
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        # Tests beside the code may use binrelay/tests and each other, so they are exempt.
        change:
          list-mode: lax
          files: ['${base-path}/shared/change/**', '!$test']
          deny: [{pkg: binrelay/, desc: the change model imports nothing of ours}]
        shared:
          list-mode: lax
          files: ['${base-path}/shared/**', '!$test']
          allow: [binrelay/shared/]
          deny: [{pkg: binrelay/, desc: shared imports only shared}]
        # Go itself keeps each internal folder from the other jobs and handlers.
        parts:
          list-mode: lax
          files: ['${base-path}/jobs/**', '${base-path}/functions/**', '!${base-path}/jobs/relay/**', '!$test']
          allow:
            - binrelay/shared/
            - binrelay/functions/ddl/internal/
            - binrelay/functions/route/internal/
            - binrelay/jobs/apply/internal/
            - binrelay/jobs/audit/internal/
            - binrelay/jobs/dispatch/internal/
            - binrelay/jobs/snapshot/internal/
            - binrelay/jobs/verify/internal/
          deny: [{pkg: binrelay/, desc: a job or handler imports only shared and its own internal packages}]
        relay:
          list-mode: lax
          files: ['${base-path}/jobs/relay/**', '!$test']
          allow: [binrelay/shared/, binrelay/jobs/relay]
          deny: [{pkg: binrelay/, desc: a job imports only shared and its own packages}]
        kafka:
          list-mode: lax
          files:
            - '!${base-path}/shared/{kafka,login,catalog,queue/internal/kafkaqueue}/**'
            - '!${base-path}/{jobs/dispatch,infra/embedded,tests}/**'
            - '!${base-path}/shared/format/debezium/key.go' # for the murmur2 hash alone
            - '!${base-path}/shared/registry/**' # for the client of schema registries alone
            - '!**/released.go'
            - '!$test'
          deny:
            - {pkg: github.com/twmb/franz-go, desc: 'use shared/queue, so that every queue works'}
            - {pkg: binrelay/shared/kafka, desc: 'use shared/queue, so that every queue works'}
        login:
          list-mode: lax
          files: ['!${base-path}/shared/login/**', '!${base-path}/tests/**', '!$test']
          deny:
            - {pkg: github.com/aws/aws-sdk-go-v2, desc: use shared/login}
            - {pkg: github.com/jcmturner/, desc: use shared/login}
            - {pkg: golang.org/x/oauth2, desc: use shared/login}
        encode:
          list-mode: lax
          files: ['${base-path}/functions/route/internal/encode/**', '!$test']
          deny: [{pkg: binrelay/shared/queue, desc: the encoder knows no queue}]
        # The auditor decides without I/O. Every request of catalog and queue takes a context, which
        # is not on this list. The rules of forbidigo cover the clock and the rest.
        decide:
          list-mode: strict
          files: ['${base-path}/jobs/audit/internal/decide/**', '!$test']
          allow:
            [bytes$, cmp$, fmt$, maps$, path$, reflect$, slices$, strconv$, strings$, time$,
            binrelay/shared/catalog$, binrelay/shared/change$, binrelay/shared/config$,
            binrelay/shared/format/partition$, binrelay/shared/queue$, binrelay/shared/rules$]
        handlers:
          list-mode: lax
          files: ['${base-path}/functions/**', '!$test']
          deny:
            - {pkg: github.com/go-mysql-org/, desc: handlers know nothing of MySQL}
            - {pkg: database/sql, desc: handlers know nothing of MySQL}
            - {pkg: github.com/redis/, desc: handlers know nothing of Redis}
            - {pkg: github.com/alicebob/, desc: handlers know nothing of Redis}
            - {pkg: net/http, desc: handlers know nothing of HTTP}
        product:
          list-mode: lax
          files: ['!${base-path}/tests/**', '!$test']
          deny:
            - {pkg: binrelay/tests/, desc: test code stays out of the binary}
            - {pkg: html/template, desc: &reflects 'it makes the linker keep every unused method, a quarter of the binary'}
            - {pkg: text/template, desc: *reflects}
    errcheck:
      exclude-functions:
        - (*github.com/go-mysql-org/go-mysql/client.Conn).Close
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - {pattern: '^os\.Exit$', msg: only main exits}
        - {pattern: '^(fmt\.Print.*|print|println)$', msg: write to an io.Writer or log with slog}
        # This one applies only to jobs/audit/internal/decide; see the exclusions.
        - pattern: '^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|LoadLocation)|fmt\.(Fprint|Fscan|Scan).*|config\.Load.*)$'
          msg: a decision is a function of its arguments
    funlen:
      lines: 60
      statements: -1
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go$
        linters: [funlen, gocognit, noctx, unparam]
      - path: _test\.go$
        text: stringsbuilder # a test need not be quick at joining strings
        linters: [modernize]
      - path: (^tests/|/main\.go$|_test\.go$)
        linters: [forbidigo]
      - path-except: ^jobs/audit/internal/decide/
        text: a decision is a function of its arguments
        linters: [forbidigo]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [binrelay]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
