package planner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// agent plays each part from a file of the script: NAME.N on its Nth call, else
// NAME. A review is the part WORKER+ROLE, and passes unless it has such a file.
// Any other part writes the first path that it may.
const agent = `#!/bin/sh
script=$(dirname "$0")
role=$(sed -n 's/^#* Your review: //p' "$ORCH_PROMPT" | head -1)
part=$ORCH_WORKER_ID${role:++$role}
echo "$part" >> "$script/calls"
call=$(grep -cxF -- "$part" "$script/calls")
cp "$ORCH_PROMPT" "$script/$part.$call.prompt"
write() { mkdir -p "$(dirname "$1")" && printf '%s\n' "$2" > "$1"; }
answer() { printf '{"type": "ready", "summary": "%s is done", "data": %s}\n' "$part" "${1:-null}"; }
for file in "$script/$part.$call" "$script/$part"; do
	if [ -f "$file" ]; then . "$file"; exit; fi
done
if [ -n "$role" ]; then echo '{"pass": true}'; exit; fi
path=$(sed -n '/^You may add, change and delete only/,/^Forbidden/s/^- .\(.*\).$/\1/p' "$ORCH_PROMPT" | head -1 | sed 's/\*\**/x/')
[ -z "$path" ] || write "$path" "Status: Proposed
Written by $part, call $call."
answer
`

// stage is a repository whose agent follows a script.
type stage struct {
	*orchtest.Repo
	t      *testing.T
	script *orchtest.Repo // only a directory
	seen   int
}

func newStage(t *testing.T, parts orchtest.Files) *stage {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	repo := orchtest.NewRepo(t, orchtest.Files{
		"README.md":         "A project.\n",
		".orch/config.yaml": fmt.Sprintf("agent: scripted\nsandbox: off\nagents: {scripted: {command: sh %q}}\n", filepath.Join(dir, "agent.sh")),
	})
	s := &stage{Repo: repo, t: t, script: repo.In(dir)}
	s.script.Write(parts)
	s.script.Write(orchtest.Files{"agent.sh": agent, "calls": ""})
	return s
}

// addOrigin gives the repository a remote, and returns its directory.
func (s *stage) addOrigin() string {
	origin := s.t.TempDir()
	s.Git("clone", "--quiet", "--bare", ".", origin)
	s.Git("remote", "add", "origin", origin)
	s.Git("fetch", "--quiet")
	return origin
}

func answer(data string) string { return "answer '" + data + "'" }

// calls returns the parts that were played since it was last called.
func (s *stage) calls() []string {
	all := strings.Fields(s.script.Read("calls"))
	calls := all[s.seen:]
	s.seen = len(all)
	return calls
}

func (s *stage) wantCalls(want string) {
	s.t.Helper()
	if got := strings.Join(s.calls(), " "); got != want {
		s.t.Fatalf("the agent played\n  %s\nwant\n  %s", got, want)
	}
}

func (s *stage) wantCallsInAnyOrder(want string) {
	s.t.Helper()
	if got := slices.Sorted(slices.Values(s.calls())); !slices.Equal(got, slices.Sorted(strings.FieldsSeq(want))) {
		s.t.Fatalf("the agent played\n  %s\nwant, in any order\n  %s", got, want)
	}
}

func (s *stage) prompt(part string, call int) string {
	s.t.Helper()
	return s.script.Read(fmt.Sprintf("%s.%d.prompt", part, call))
}

func (s *stage) wantText(text string, wants ...string) {
	s.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.t.Errorf("%q is missing from\n%s", want, text)
		}
	}
}

// wantFiles checks what main holds beyond the first commit's files.
func (s *stage) wantFiles(want ...string) {
	s.t.Helper()
	first := s.Git("rev-list", "--max-parents=0", "main")
	if got := strings.Fields(s.Git("diff", "--name-only", first, "main")); !slices.Equal(got, want) {
		s.t.Errorf("main has gained %q, want %q", got, want)
	}
}

func (s *stage) wantNoPlan() {
	s.t.Helper()
	if _, err := os.Stat(filepath.Join(s.Dir, "orch.yaml")); err == nil {
		s.t.Error("a plan was written")
	}
}

func (s *stage) status(exit orchtest.Exit) (status report.Status) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(exit.Stdout), &status); err != nil {
		s.t.Fatalf("%v in\n%s", err, exit.Stdout)
	}
	return status
}
