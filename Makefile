GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build demo test lint bench

build: ## bin/tidemark
	go build -o bin/tidemark ./cmd/tidemark

demo: build ## a load, a change and an incremental load, on the embedded mart
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/run.sh examples/quickstart

test: ## installs the test servers if they are missing
	@sh scripts/install-test-servers.sh
	go test ./...

lint:
	@test -z "$$(gofmt -l . | tee /dev/stderr)"
	go build ./...
	go run $(GOLANGCI_LINT) run

bench: build ## PEER=path/to/ingestr adds the peer; CASES=regexp picks cases
	@sh scripts/install-test-servers.sh
	go run ./bench -tidemark bin/tidemark -peer "$(PEER)" -cases "$(CASES)" $(BENCH_FLAGS)
