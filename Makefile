TOOLS ?= $(CURDIR)/.tools
PACKAGES ?= ./...

.PHONY: build test lint

build:
	go build -o . ./cmd/...

# Needs only Go, git and make. Tests that need more are named at the end.
test:
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	go build -ldflags='-s -w' -o "$$scratch" ./cmd/... && \
	ORCH_TEST_BIN="$$scratch" ORCH_TEST_TOOLS='$(TOOLS)' ORCH_TEST_LEFT_OUT="$$scratch/left-out" \
		go test -count=1 -timeout=14m $(TESTFLAGS) $(PACKAGES) && \
	if [ -s "$$scratch/left-out" ]; then echo 'Left out (.ci/run installs what they need):'; sort "$$scratch/left-out"; \
	else echo 'No test was left out.'; fi

lint:
	go build ./...
	go vet ./...
	'$(TOOLS)/bin/golangci-lint' run ./...
