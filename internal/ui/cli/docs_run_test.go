package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// scriptedAgent accepts as a reviewer, and otherwise writes the README's encoder.
const scriptedAgent = `agent: scripted
reviewers: {licence: {run: "true"}}
agents:
  scripted:
    command: |
      case $ORCH_ROLE in
      spec | quality | code) echo 'Verdict: PASS' ;;
      *) mkdir -p pkg/export && echo 'package export' >pkg/export/csv.go && echo TASK_COMPLETE ;;
      esac
`

func TestGettingStartedRuns(t *testing.T) {
	t.Parallel()
	orchtest.Binary(t, "orch")
	script := strings.Join(blocks("sh", manual(t)["docs/start.md"]), "")
	user := orchtest.NewRepo(t, nil).In(t.TempDir())
	if exit := user.Run("sh", "-exc", script); exit.Code != 0 || !strings.Contains(exit.Stdout, "Undid run") {
		t.Fatalf("exit %d\n%s%s", exit.Code, exit.Stdout, exit.Stderr)
	}
}

func TestThePlanInTheREADMELands(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{
		"orch.yaml":             blocks("yaml", manual(t)["README.md"])[0],
		".orch/config.yaml":     scriptedAgent,
		"go.mod":                "module example.com/reports\n\ngo 1.26\n",
		"docs/index.md":         "",
		"tools/gendocs/main.go": "package main\n\nimport \"os\"\n\nfunc main() { _ = os.WriteFile(\"docs/export.md\", nil, 0o644) }\n",
	})
	r.Orch(0, "phase", "run")
	if got, want := r.Git("diff", "--name-only", "main@{1}", "main"), "docs/export.md\npkg/export/csv.go"; got != want {
		t.Errorf("landed %q, want %q", got, want)
	}
}

// TestCommandsInTheManualRun runs each command that the manual shows in a
// repository that has the branches and workers that it names.
func TestCommandsInTheManualRun(t *testing.T) {
	t.Parallel()
	orchtest.Binary(t, "orch")
	// These need a planning agent, a real agent or a worker around them, as the
	// tests of internal/planner and internal/job/agent provide.
	elsewhere := regexp.MustCompile(`plan (new|revise)|--goal|--preset|design-doc|--agent claude|^orch signal`)
	shown := map[string]bool{}
	for name, page := range manual(t) {
		scripts := blocks("sh", page)
		if name == "README.md" {
			scripts = captures("(?m)`(orch [^`]+)` \\|$", page)
		}
		calls, err := invocations(strings.Join(scripts, "\n"))
		if err != nil {
			t.Fatal(name, err)
		}
		for _, args := range calls {
			if line := "orch " + strings.Join(args, " "); name != "docs/start.md" && !elsewhere.MatchString(line) {
				shown[line] = true
			}
		}
	}
	for line := range shown {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			r, want := repoOfTheManual(t), 0
			switch line {
			case "orch phase run", "orch phase run --no-land", "orch land":
				want = int(exitWaiting)
			case "orch merge": // submits the branch that is checked out
				r.Git("switch", "--quiet", "fix-login")
			}
			if exit := r.Run("sh", "-c", line); exit.Code != want {
				t.Errorf("exit %d, want %d\n%s%s", exit.Code, want, exit.Stdout, exit.Stderr)
			}
		})
	}
}

// repoOfTheManual holds a run that waits for an answer and for an approval.
func repoOfTheManual(t *testing.T) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, orchtest.Files{
		".orch/config.yaml": scriptedAgent,
		"go.mod":            "module example.com/manual\n\ngo 1.26\n",
		"manual.go":         "package manual\n",
		"Makefile":          "test:\n\t@true\n",
		"orch.yaml": `workers:
  - {id: second, run: touch b, allowed_artifacts: b}
  - {id: WORKER, run: touch c, allowed_artifacts: c}
  - {id: limiter, run: touch a; orch signal blocked Which, allowed_artifacts: a}
  - {id: migrate, run: touch d, allowed_artifacts: d, approval: true}
`,
	})
	for _, branch := range []string{"claude/login", "claude/search", "claude/refactor", "claude/export", "feature/login", "fix-login", "new-api"} {
		r.Git("switch", "--quiet", "--create", branch, "main")
		r.Commit("Work", orchtest.Files{"src/" + branch: "work\n"})
	}
	r.Git("switch", "--quiet", "main")
	r.Orch(int(exitWaiting), "phase", "run")
	return r
}
