package e2e_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

func TestExamplePlans(t *testing.T) {
	t.Parallel()
	trials := map[string]func(*project){
		"feature.yaml": tryFeature, "codemod.yaml": tryCodemod, "branches.yaml": tryBranches, "review-swarm.yaml": tryReviewSwarm,
	}
	paths, err := filepath.Glob(filepath.Join(orchtest.Root(), "testdata", "examples", "*.yaml"))
	if err != nil || len(paths) != len(trials) {
		t.Fatalf("%d examples have a trial, of %q (%v)", len(trials), paths, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			example, err := os.ReadFile(path)
			p := newProject(t, orchtest.Files{"orch.yaml": string(example), "go.mod": "module example.com/shop\n\ngo 1.21\n"})
			p.must(err)
			trials[filepath.Base(path)](p)
		})
	}
}

// employScript makes script the user's agent. Every review that it is asked for passes.
func (p *project) employScript(script string) {
	p.In(p.Home).Write(orchtest.Files{
		".config/orch/config.yaml": "writable: ~/\nagent: scripted\nagents: {scripted: {command: 'sh -e \"$HOME/agent.sh\"'}}\n",
		"agent.sh":                 `if grep -q '^#* Your review' "$ORCH_PROMPT"; then echo '{"pass": true}'; exit; fi` + "\n" + script,
	})
}

// wantOutcomes checks each worker's reason for not passing, or else its status.
func (p *project) wantOutcomes(want map[string]string) {
	p.t.Helper()
	got := map[string]string{}
	for _, w := range p.status().Workers {
		if got[w.ID] = string(w.Reason); w.Reason == "" {
			got[w.ID] = string(w.Status)
		}
	}
	if !maps.Equal(got, want) {
		p.t.Errorf("outcomes are %v, want %v", got, want)
	}
}

func (p *project) wantOutput(script, want string) {
	p.t.Helper()
	if got := p.sh(script); got != want {
		p.t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func tryFeature(p *project) {
	p.Commit("Add the command", orchtest.Files{"cmd/report/main.go": "package main\n\nfunc main() {}\n"})
	p.employScript(`grep -q 'writes RFC 4180' "$ORCH_PROMPT"
case $ORCH_WORKER_ID in
encoder) mkdir export; echo 'package export; func CSV() {}' >export/csv.go ;;
manual) echo 'report --csv' >README.md ;;
command) grep -q csv README.md; echo 'package main; import "example.com/shop/export"; func main() { export.CSV() }' >cmd/report/main.go ;;
esac
echo TASK_COMPLETE`)
	p.Orch(0, "phase", "run")
	p.wantOutput("git diff --name-only main@{1} main", "README.md\ncmd/report/main.go\nexport/csv.go")
}

func tryCodemod(p *project) {
	p.Commit("Add packages", orchtest.Files{
		"pkg/cart/cart.go":   "package cart\n\nvar Item interface{}\n",
		"pkg/done/done.go":   "package done\n\nvar Item any\n",
		"pkg/shadow/odd.go":  "package shadow\n\nfunc any() {}\n\nvar Item interface{}\n",
		"pkg/user/deep/a.go": "package deep\n\nvar Item interface{}\n",
	})
	p.Orch(3, "phase", "run")
	p.wantOutcomes(map[string]string{"any-pkg-cart": "passed", "any-pkg-done": "passed", "any-pkg-shadow": "verification", "any-pkg-user": "passed"})
	p.wantOutput("git log --format=%s -3", "Use any in pkg/user\nUse any in pkg/cart\nAdd packages")
	p.wantOutput("git grep -l 'interface{}' -- pkg", "pkg/shadow/odd.go")
}

func tryBranches(p *project) {
	for branch, files := range map[string]orchtest.Files{
		"claude/search": {"pkg/search/search.go": "package search\n\nvar _ = undefined\n"},
		"codex/billing": {"pkg/billing/billing.go": "package billing\n"},
		"fix-typos":     {"README.md": "Shop\n", ".github/CONTRIBUTING.md": "Welcome\n"},
	} {
		p.Git("switch", "--quiet", "--create", branch, "main")
		p.Commit("Work on "+branch, files)
	}
	p.Git("switch", "--quiet", "main")
	p.Orch(4, "phase", "run")
	p.Orch(0, "review", "billing", "--approve")
	p.Orch(3, "land")
	p.wantOutcomes(map[string]string{"search": "validation", "billing": "passed", "typos": "scope"})
	p.wantOutput("git diff --name-only main@{1} main", "pkg/billing/billing.go")
}

func tryReviewSwarm(p *project) {
	p.Commit("Add auth", orchtest.Files{"pkg/auth/auth.go": "package auth\n"})
	p.employScript(`case $ORCH_WORKER_ID in
read-*) echo '{"type": "ready", "summary": "Read", "findings": [{"file": "pkg/auth/auth.go", "line": 1, "summary": "A fault of '"$ORCH_ITEM"'"}]}' ;;
report) mkdir -p docs/reviews; grep -o 'A fault of .*' "$ORCH_PROMPT" >docs/reviews/auth.md; echo TASK_COMPLETE ;;
esac`)
	p.Orch(0, "phase", "run")
	if got := p.Read("docs/reviews/auth.md"); strings.Count(got, "A fault of") != 3 || !strings.Contains(got, "security") {
		p.t.Errorf("the report does not hold each reader's finding:\n%s", got)
	}
}
