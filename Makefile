GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build demo test test-trino soak fuzz lint bench

build: ## bin/tidemark
	go build -o bin/tidemark ./cmd/tidemark

demo: build ## a load, a change and an incremental load, on the embedded mart
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/run.sh examples/quickstart

DIST ?= dist
DIST_FLAGS ?= -trimpath -buildvcs=auto

.PHONY: dist docs

dist: ## an archive and a .deb in dist/; VERSION=v1.2.3 overrides the version that git gives
	go build $(DIST_FLAGS) -ldflags "-s -w -X tidemark/internal/cli.packagedVersion=$(VERSION)" -o "$(DIST)/tidemark" ./cmd/tidemark
	@sh packaging/package.sh "$(DIST)/tidemark" "$(DIST)"

docs: ## writes the command reference and the project file's schema anew
	go run ./internal/manual/generate

test: ## installs the test servers if they are missing
	@sh scripts/install-test-servers.sh
	go test ./...

test-trino: ## the Trino mart and source, on a cluster that it starts; RUN=regexp picks tests
	@sh scripts/install-test-servers.sh
	@sh scripts/install-trino.sh
	go run ./internal/testkit/trinotest/with go test -tags trino -p 1 -count 1 -timeout 60m -run '$(or $(RUN),Trino)' ./internal/mart/iceberg/... ./internal/trino ./internal/e2e

soak: build ## KILLS kills among faults, from SEED; DISK=a folder on a small disk fills it. Then FOR a time, the server with the race detector
	@sh scripts/install-test-servers.sh
	TIDEMARK_KILLS=$(or $(KILLS),1000) TIDEMARK_SEED=$(or $(SEED),$$$$) TIDEMARK_DISK="$(DISK)" TIDEMARK_BINARY="$(CURDIR)/bin/tidemark" \
		go test -v -count 1 -timeout 0 -run KillsAcrossEverything ./internal/e2e
	TIDEMARK_SOAK=$(or $(FOR),3m) go test -race -v -timeout 0 -run Soak ./internal/e2e

fuzz: ## each fuzz target FOR a time; RUN=regexp picks targets. Then input at the stated limits
	@sh scripts/fuzz.sh $(or $(FOR),30s) '$(RUN)'
	TIDEMARK_LIMITS=1 go test -count 1 -timeout 0 -run StatedLimits ./internal/e2e

lint:
	@test -z "$$(gofmt -l . | tee /dev/stderr)"
	go build ./...
	go run $(GOLANGCI_LINT) run

bench: build ## PEER=path/to/ingestr adds the peer; CASES=regexp picks cases
	@sh scripts/install-test-servers.sh
	go run ./bench -tidemark bin/tidemark -peer "$(PEER)" -cases "$(CASES)" $(BENCH_FLAGS)
