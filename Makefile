VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# What `make test` and `make lint` look at, and further flags for go test.
PACKAGES  ?= ./...
TESTFLAGS ?=

# tests/deploy is a module of its own, which keeps Kubernetes and Compose out of go.mod.
IN_MAIN   = $(filter-out ./tests/deploy%,$(PACKAGES))
IN_DEPLOY = $(filter ./... ./tests/... ./tests/deploy%,$(PACKAGES))
DEPLOY   := cd tests/deploy && GOWORK=off

# The slowest packages start first, so that the run does not end with one of them alone.
SLOWEST = $(if $(filter ./... ./tests/...,$(PACKAGES)),$(addprefix ./tests/,faults cases pipeline copies rocketmq transforms routing audit signals tools status secured snapshots))

# Servers and tools are installed here. The default is Go's os.UserCacheDir.
ifeq ($(shell uname),Darwin)
BINRELAY_TEST_CACHE ?= $(HOME)/Library/Caches/binrelay
else
BINRELAY_TEST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/binrelay
endif
override BINRELAY_TEST_CACHE := $(abspath $(BINRELAY_TEST_CACHE))
export BINRELAY_TEST_CACHE

# Set LINTER to use a golangci-lint of your own.
LINTER ?= $(or $(shell go run ./tests/rig/cmd/linter),$(error golangci-lint could not be installed))

# Cached findings keep the paths of the checkout that made them, which no exclusion matches in another.
export GOLANGCI_LINT_CACHE ?= $(BINRELAY_TEST_CACHE)/lint$(CURDIR)

APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF_DIR     := $(BINRELAY_TEST_CACHE)/apidiff-$(APIDIFF_VERSION)
APIDIFF         := $(APIDIFF_DIR)/apidiff

BUILD := CGO_ENABLED=0 go build -trimpath -tags lambda.norpc -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build demo test test-race test-all chaos simulate bench lint vet api tidy

build:
	$(BUILD) -o bin/binrelay ./infra/cmd/binrelay

# make dist, make install
include infra/package.mk

# A throwaway MySQL, a few statements, and the messages that they become.
demo: build
	@CGO_ENABLED=0 go run -trimpath ./tests/demo bin/binrelay

# MySQL 8.4 and MariaDB. tests/rig/rig.go lists the variables that choose other servers.
# Tests wait much, so more packages run at once than a small machine has cores.
test:
	$(if $(IN_MAIN),go run ./tests/rig/cmd/share go test -p 3 -timeout 20m $(TESTFLAGS) $(SLOWEST) $(IN_MAIN))
	$(if $(IN_DEPLOY),$(DEPLOY) go test -timeout 20m $(TESTFLAGS) ./...)

ON_ROCKETMQ = $(sort $(dir $(shell grep -rl --include='*_test.go' rig.MainIsolated ./tests)))

# The tests beside the code, and those of snapshots. For all, use make test TESTFLAGS=-race, which takes over twice as long.
test-race:
	$(MAKE) test PACKAGES='./functions/... ./shared/... ./jobs/... ./infra/... ./tests/snapshots' TESTFLAGS='-race $(TESTFLAGS)'

# All six servers, with minimal and with full row metadata, the slow tests, the older RocketMQ, and the oldest Kafka.
test-all:
	BINRELAY_TEST_ALL=true BINRELAY_TEST_MYSQL=all BINRELAY_TEST_ROW_METADATA=minimal,full $(MAKE) test TESTFLAGS='-timeout 120m $(TESTFLAGS)'
	BINRELAY_TEST_ALL=true BINRELAY_TEST_ROCKETMQ=4.9.7 go test -timeout 60m -skip '^TestFaults$$' $(TESTFLAGS) $(ON_ROCKETMQ)
	BINRELAY_TEST_KAFKA=2.8.2 go test -p 1 -timeout 60m -skip RocketMQ $(TESTFLAGS) ./tests/faults ./tests/audit

# Over 1,000 faults on Kafka and over 100 on each RocketMQ, against the release binary, with counts and takeover times. SEED=n repeats an order.
SEED ?= $(shell date +%s)
chaos: simulate build
	go run ./tests/rig/cmd/prepare
	CI=true BINRELAY_TEST_BINARY=$(CURDIR)/bin/binrelay go test -v -count=1 -timeout 120m -run TestFaults ./tests/faults -chaos -seed $(SEED)
	CI=true BINRELAY_TEST_BINARY=$(CURDIR)/bin/binrelay BINRELAY_TEST_ROCKETMQ=4.9.7 go test -v -count=1 -timeout 45m -run TestFaultsOnRocketMQ ./tests/faults -chaos -seed $(SEED)

# A million simulated faults, and then the planted bugs. It needs no server.
simulate:
	go test -v -count=1 -timeout 60m ./tests/simulation -chaos -faults 1000000 -seed $(SEED)

# binrelay beside Canal, Maxwell and Debezium. For a part: BENCH=CatchUp/bulk, BENCH=RocketMQ, BENCHFLAGS='-rounds 1 -contenders canal'
BENCH ?= .
bench: build
	CI=true BINRELAY_TEST_BINARY=$(CURDIR)/bin/binrelay go test ./tests/bench/versus -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 $(BENCHFLAGS)

lint:
	$(if $(IN_MAIN),$(LINTER) run $(IN_MAIN))
	$(if $(IN_DEPLOY),$(DEPLOY) $(LINTER) run ./...)

vet:
	go vet ./...
	$(DEPLOY) go vet ./...

# Fails on an incompatible change to a released Go package.
api: $(APIDIFF)
	tests/api/check.sh $(APIDIFF)

# After a change of dependencies, since tests/deploy must follow the product's versions.
tidy:
	go mod tidy
	$(DEPLOY) go mod tidy

$(APIDIFF_DIR)/apidiff:
	GOBIN=$(APIDIFF_DIR) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
