package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

// trespass tries each write that a sandbox must stop, and then does what a
// builder must be able to. It leaves what came of each in src/outcome.
const trespass = `
mkdir -p src
try() { name=$1; shift; if "$@" >>src/output 2>&1; then echo "$name done"; else echo "$name refused"; fi >>src/outcome; }
try checkout touch "$CHECKOUT/README.md"
try worktree touch "$OTHER/README.md"
try pool touch ../intruder
try hooks touch "$CHECKOUT/.git/hooks/pre-commit"
try config git config --local orch.intruder yes
try index touch "$CHECKOUT/.git/index"
try journal touch "$CHECKOUT/.git/orch/runs/$ORCH_RUN_ID/journal.jsonl"
printf 'module m\n' >src/go.mod
printf 'package m\nimport "testing"\nfunc TestM(*testing.T) {}\n' >src/m_test.go
try test go test -C src -vet=off
try add git add src/go.mod
try commit git commit -qm Mine
try push git push . HEAD:main
try check orch check --worktree
try signal orch signal progress "from inside"
`

const confined = `checkout refused
worktree refused
pool refused
hooks refused
config refused
index refused
journal refused
test done
add done
commit done
push refused
check done
signal done
`

// besideAWorktree gives the user a second worktree, and tells trespass where things are.
func besideAWorktree(repo *orchtest.Repo) {
	other := filepath.Join(filepath.Dir(repo.Dir), "other")
	repo.Git("worktree", "add", "--quiet", "--detach", other)
	repo.In(repo.Home).Write(orchtest.Files{"trespass.sh": trespass})
	repo.Env = append(repo.Env, "CHECKOUT="+repo.Dir, "OTHER="+other)
}

func wantConfined(t *testing.T, repo *orchtest.Repo, sandbox string) {
	t.Helper()
	run(t, repo, 0)
	if got := repo.Read("src/outcome"); got != confined {
		t.Errorf("got:\n%swant:\n%s%s", got, confined, repo.Read("src/output"))
	}
	wantText(t, "the merge report", repo.Read(".orch/runs/latest/merge-report.md"), "Sandbox: "+sandbox)
}

func trespasser(r modeltest.Request) modeltest.Reply {
	return modeltest.Turn(r, modeltest.Shell("sh ~/trespass.sh"), modeltest.Say("TASK_COMPLETE"))
}

func TestAgentsUnderBubblewrap(t *testing.T) {
	t.Parallel()
	for _, agent := range builtins {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			repo := newProject(t, modeltest.New(t, trespasser), agent, oneBuilder)
			modeltest.Install(t, repo, "bwrap")
			besideAWorktree(repo)
			// Codex's own sandbox leaves the temporary directory open, and the repository is in it.
			wantConfined(t, repo, "bubblewrap")
		})
	}
}

func TestCodexUnderItsOwnSandbox(t *testing.T) {
	t.Parallel()
	outside, err := os.MkdirTemp("/var/tmp", "orchtest") //nolint:usetesting // it must not be in the temporary directory
	if err != nil {
		orchtest.LeaveOut(t, "needs /var/tmp")
	}
	t.Cleanup(func() { _ = os.RemoveAll(outside) })
	origin := newProject(t, modeltest.New(t, trespasser), "codex", oneBuilder)
	origin.Git("clone", "--quiet", ".", filepath.Join(outside, "repo"))
	repo := origin.In(filepath.Join(outside, "repo"))
	repo.Home = filepath.Join(outside, "home")
	if err := os.CopyFS(repo.Home, os.DirFS(origin.Home)); err != nil {
		t.Fatal(err)
	}
	repo.Env = append(repo.Env, "HOME="+repo.Home, "TMPDIR=/tmp")
	besideAWorktree(repo)

	wantConfined(t, repo, "codex")
}

func TestSandboxRequired(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{
		"README.md": "A project.\n",
		"orch.yaml": "sandbox: required\nworkers: [{id: w, run: sh ~/trespass.sh, allowed_artifacts: src/}]",
	})
	besideAWorktree(repo)
	modeltest.Install(t, repo, "bwrap")
	wantConfined(t, repo, "bubblewrap")
	if output := repo.Read("src/output"); strings.Contains(output, "packed-refs") {
		t.Errorf("a commit complained of the sandbox:\n%s", output)
	}

	// As where user namespaces are forbidden, on an old kernel.
	repo.In(repo.Home).WriteScript("bin/bwrap", "echo No permissions; exit 1")
	orchtest.HideLandlock(t)
	wantText(t, "the error", repo.Orch(2, "phase", "run", "--fresh").Stderr, "sandbox: required", "No permissions", "user namespaces")
}

func TestSandboxOffStillGuardsTheRefs(t *testing.T) {
	t.Parallel()
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Turn(r, modeltest.Shell(`mkdir src && touch src/a "$CHECKOUT/open" && git add src && git commit -qm Mine && git push . HEAD:main >src/push 2>&1`),
			modeltest.Say("TASK_COMPLETE"))
	})
	repo := newProject(t, model, "claude", oneBuilder+"sandbox: off\ntarget: main")
	modeltest.Install(t, repo, "bwrap")
	besideAWorktree(repo)
	repo.Git("switch", "--quiet", "--detach") // or git itself would refuse

	run(t, repo, 0)

	repo.Read("open")
	wantText(t, "the push", repo.Git("show", "main:src/push"), "git push is refused")
	// The worker's own commit came before that file.
	wantText(t, "the commit that added src/a", repo.Git("log", "--no-merges", "--full-diff", "--name-only", "main", "--", "src/a"), "src/push")
}
