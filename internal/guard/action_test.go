package guard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/test/orchtest"
)

type actionStep struct{ Name, If, Uses, Run string }

// writeActionSteps puts the script of each of the action's steps beside the repository,
// named by the first word of the step's name, and returns the steps.
func (u user) writeActionSteps() []actionStep {
	u.t.Helper()
	source, err := os.ReadFile(filepath.Join(orchtest.Root(), "action.yml"))
	if err != nil {
		u.t.Fatal(err)
	}
	var action struct{ Runs struct{ Steps []actionStep } }
	if err := yaml.Unmarshal(source, &action); err != nil {
		u.t.Fatal(err)
	}
	for _, step := range action.Runs.Steps {
		name, _, _ := strings.Cut(step.Name, " ")
		u.Write(orchtest.Files{"../" + name + ".sh": step.Run})
	}
	return action.Runs.Steps
}

// asRunner is how GitHub runs a step whose shell is bash.
const asRunner = "bash --noprofile --norc -eo pipefail "

func TestTheActionOnEachEvent(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeActionSteps()
	u.sh(`branch human notes; git clone -q . ../runner; cd ../runner; git switch -q --detach; git branch -qD main; git remote set-head origin -d`)
	const queued = "GITHUB_EVENT_NAME=merge_group BASE=refs/heads/main BRANCH=gh-readonly-queue/main/pr-1-abc "
	for _, test := range []struct {
		inputs string
		passes bool
		says   string
	}{
		{"", true, "agent/good is in scope"},
		{"BRANCH=agent/bad COMMIT=origin/agent/bad", false, "::error file=ci/job,"},
		{"BRANCH=main COMMIT=origin/human", false, "has no scope"}, // from a fork's main
		{"BRANCH=gh-readonly-queue/main/pr-1-abc COMMIT=origin/human", false, "has no scope"},
		{"GITHUB_EVENT_NAME=push BRANCH=main COMMIT=origin/main", true, "nothing to check"},
		{queued + "COMMIT=origin/human", true, "::notice::"},
		{queued + "COMMIT=origin/agent/bad", false, "::error file=ci/job,"},
		{queued + "FORBID=src/new", false, "::error file=src/new,"},
		{"FORBID='doc/ src/'", false, "forbid takes one pattern to a line"},
		{"ALLOW='doc/,src/'", false, "allow takes one pattern to a line"},
		{"FORBID='\"a b\"\n  {doc,src}/new '", false, "::error file=src/new,"},
	} {
		output, passed := u.try("cd ../runner; env ORCH=orch GITHUB_EVENT_NAME=pull_request BASE=main BRANCH=agent/good COMMIT=origin/agent/good STRICT=true " +
			test.inputs + " " + asRunner + "../Check.sh")
		if passed != test.passes || !strings.Contains(output, test.says) {
			t.Errorf("with %s, passed is %t:\n%s", test.inputs, passed, output)
		}
	}
}

func TestTheActionLeavesTheCallersGoAlone(t *testing.T) {
	t.Parallel()
	u := user{orchtest.NewRepo(t, nil), t}
	for _, step := range u.writeActionSteps() {
		if step.Uses != "" && step.If != "steps.go.outputs.path == ''" || strings.Contains(step.Run, "GITHUB_PATH") || strings.Contains(step.Run, "GITHUB_ENV") {
			t.Errorf("this step changes the rest of the job: %+v", step)
		}
	}
	// Before 1.21, Go knows no GOTOOLCHAIN.
	u.WriteScript("old/go", "echo")
	u.WriteScript("new/go", `echo "$GOTOOLCHAIN"`)
	u.WriteScript("cache/go/1.25.0/arm64/bin/go", `echo "$GOTOOLCHAIN"`)
	for settings, want := range map[string]string{
		"PATH=$PWD/new:$PATH RUNNER_TOOL_CACHE=cache": "path=" + u.Dir + "/new/go",
		"PATH=$PWD/old:$PATH RUNNER_TOOL_CACHE=cache": "path=cache/go/1.25.0/arm64/bin/go",
		"PATH=$PWD/old:$PATH RUNNER_TOOL_CACHE=none":  "",
	} {
		u.wantSame(settings, u.sh(": >out; GITHUB_OUTPUT=out "+settings+" "+asRunner+"../Find.sh; cat out"), want)
	}
}

func TestThePreCommitHookNeedsNoDefaultBranch(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("git branch -m main develop; git config init.defaultBranch none")
	const hook = "git add -A; orch check --staged"
	u.sh("echo new >ci/job;" + hook + "; save")
	u.sh("git switch -q agent/good; echo more >src/a;" + hook + "; save")
	u.sh("git merge -q --no-commit develop;" + hook + "; save")

	u.sh("git clone -q --depth 1 --branch agent/good file://$PWD ../shallow")
	shallow := u.in("../shallow")
	shallow.sh("echo again >src/a;" + hook)
	output, passed := shallow.try("echo stray >notes;" + hook)
	if passed {
		t.Error("a guarded branch may commit outside its scope")
	}
	u.wantWords(output, "notes", "outside_allowed")
	shallow.sh("git switch -q --detach;" + hook)
}
