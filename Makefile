VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# What `make test` and `make lint` look at, and further flags for go test.
PACKAGES  ?= ./...
TESTFLAGS ?=

# Servers and tools are installed here. The default is Go's os.UserCacheDir.
ifeq ($(shell uname),Darwin)
BINRELAY_TEST_CACHE ?= $(HOME)/Library/Caches/binrelay
else
BINRELAY_TEST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/binrelay
endif
override BINRELAY_TEST_CACHE := $(abspath $(BINRELAY_TEST_CACHE))
export BINRELAY_TEST_CACHE

LINTER_VERSION := v2.15.0
LINTER_DIR     := $(BINRELAY_TEST_CACHE)/golangci-lint-$(LINTER_VERSION)
LINTER         := $(LINTER_DIR)/golangci-lint

BUILD := CGO_ENABLED=0 go build -trimpath -tags lambda.norpc -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build demo test test-all chaos bench lint

build:
	$(BUILD) -o bin/binrelay ./infra/cmd/binrelay

# make dist, make install
include infra/package.mk

# A throwaway MySQL, a few statements, and the messages that they become.
demo: build
	@CGO_ENABLED=0 go run -trimpath ./tests/demo bin/binrelay

# MySQL 8.4 and MariaDB. tests/rig/rig.go lists the variables that choose other servers.
test:
	go run ./tests/rig/cmd/prepare
	go test -timeout 15m $(TESTFLAGS) $(PACKAGES)

# All five servers, with minimal and with full row metadata, and the slow tests.
test-all:
	BINRELAY_TEST_ALL=true BINRELAY_TEST_MYSQL=all BINRELAY_TEST_ROW_METADATA=minimal,full $(MAKE) test TESTFLAGS='-timeout 120m $(TESTFLAGS)'

# Over 200 faults against the release binary, with counts and takeover times. SEED=n repeats an order.
SEED ?= $(shell date +%s)
chaos: build
	go run ./tests/rig/cmd/prepare
	CI=true BINRELAY_TEST_BINARY=$(CURDIR)/bin/binrelay go test -v -count=1 -timeout 45m -run TestFaults ./tests/faults -chaos -seed $(SEED)

# binrelay beside Canal, Maxwell and Debezium. For a part: BENCH=CatchUp/bulk BENCHFLAGS='-rounds 1 -contenders canal'
BENCH ?= .
bench: build
	CI=true BINRELAY_TEST_BINARY=$(CURDIR)/bin/binrelay go test ./tests/bench/versus -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 $(BENCHFLAGS)

lint: $(LINTER)
	$(LINTER) run $(PACKAGES)

$(LINTER):
	GOBIN=$(LINTER_DIR) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
