TOOLS ?= $(CURDIR)/.tools
PACKAGES ?= ./...
MOMENTS ?= 1000
SEED ?= 1
SEEDS ?= 1000000

.PHONY: build test tools lint docs recording simulate crash crash-queue memory bench bench-remote packages

# Static, as the packages are: it starts faster, and hooks start it often.
build:
	CGO_ENABLED=0 go build -o . ./cmd/...

# Needs only Go, git and make. Tests that need more are named at the end.
test:
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	go build -ldflags='-s -w' -o "$$scratch" ./cmd/... && \
	ORCH_TEST_BIN="$$scratch" ORCH_TEST_TOOLS='$(TOOLS)' ORCH_TEST_LEFT_OUT="$$scratch/left-out" \
		go test -count=1 -timeout=14m $(TESTFLAGS) $(PACKAGES) && \
	if [ -s "$$scratch/left-out" ]; then echo 'Left out (.ci/run installs what they need):'; sort "$$scratch/left-out"; \
	else echo 'No test was left out.'; fi

# Installs the linter and everything that `make test` would leave out.
tools:
	.ci/tools '$(TOOLS)'

lint:
	go build ./...
	go vet ./...
	'$(TOOLS)/bin/golangci-lint' run ./...

# Writes the command reference, the plan's schema and the output of the manual's examples.
docs:
	ORCH_TEST_TOOLS='$(TOOLS)' go test ./internal/ui/cli ./internal/plan -run 'IsCurrent|ExamplesInTheManual' -update

# Records the README's animation. Needs vhs.
recording: build
	PATH='$(CURDIR)':"$$PATH" vhs --quiet docs/images/first-day.tape

# Runs the simulator on more seeds than `make test` does.
simulate:
	GOGC=800 go test ./internal/run/sim -count=1 -timeout=0 -run 'TestSimulation$$' -seeds=$(SEEDS)

# Kills orch at random moments of a run, and checks each recovery. Linux only.
crash:
	go test ./internal/test/e2e -count=1 -timeout=0 -v -run KillAtRandomMoments -moments=$(MOMENTS) -seed=$(SEED)

# Has 50 callers share the queue, and kills one of them at 200 random moments.
crash-queue:
	go test ./internal/test/e2e -count=1 -timeout=0 -v -run SubmittersKilled -submitters=50 -kills=200 -kill-seed=$(SEED)

# Prints orch's own peak memory beside workers that print or write gigabytes. Linux only.
memory:
	go test ./internal/test/e2e -timeout=0 -run '^$$' -bench PeakMemory -benchtime=1x

# Prints the table of docs/performance.md. BENCHFLAGS='-rows small,check' picks rows.
bench: build
	go run ./internal/tools/bench -orch ./orch $(BENCHFLAGS)

# Builds the archives and .debs of all platforms into dist/, and runs the demo from each way of installing.
packages:
	'$(TOOLS)/bin/goreleaser' release --snapshot --clean --timeout=1h
	.ci/try-packages

# Prints how much sooner three machines finish than one; see docs/performance.md.
bench-remote:
	ORCH_TEST_TOOLS='$(TOOLS)' go test ./internal/job/remote -run '^$$' -bench ThreeMachines -benchtime=1x
