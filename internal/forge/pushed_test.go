package forge_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// withOrigin returns a repository whose main is pushed, and a colleague's clone of the remote.
func withOrigin(t *testing.T, files orchtest.Files) (repo, clone *orchtest.Repo) {
	t.Helper()
	repo = orchtest.NewRepo(t, files)
	origin, dir := filepath.Join(t.TempDir(), "origin.git"), t.TempDir()
	repo.Git("init", "--quiet", "--bare", "--initial-branch=main", origin)
	repo.Git("remote", "add", "origin", origin)
	repo.Git("push", "--quiet", "--set-upstream", "origin", "main")
	repo.Git("clone", "--quiet", origin, dir)
	return repo, repo.In(dir)
}

func TestAPullRequestPublishesNoUnpushedCommit(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][]string{
		"planned":         {"phase run -f pr.yaml"},
		"decided later":   {"phase run --no-land", "land --pr"},
		"a branch":        {"merge feature --pr"},
		"a branch, later": {"merge feature --no-land", "land --pr"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, clone := withOrigin(t, orchtest.Files{"orch.yaml": oneWorker, "pr.yaml": "land: pr\n" + oneWorker})
			repo.Commit("Private", orchtest.Files{"diary": "private\n"})
			repo.Git("switch", "--quiet", "--create", "feature")
			repo.Commit("Greet", orchtest.Files{"hello": "hello\n"})
			repo.Git("switch", "--quiet", "main")
			for _, command := range commands {
				repo.Orch(0, strings.Fields(command)...)
			}
			clone.Git("fetch", "--quiet")
			if log := clone.Git("log", "--all", "--patch"); strings.Contains(log, "diary") || !strings.Contains(log, "+hello") {
				t.Errorf("the remote holds\n%s", log)
			}
		})
	}
}

func TestATargetThatWasNeverPushedIsRefused(t *testing.T) {
	t.Parallel()
	repo, _ := withOrigin(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	repo.Git("switch", "--quiet", "--create", "draft")
	orchtest.Says(t, repo.Orch(2, "phase", "run").Stderr, "git push origin draft")
}

func TestAMergedPullRequestHasLandedAndIsNotPushedAgain(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"--no-ff", "--squash"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			repo, clone := withOrigin(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
			_, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
			clone.Commit("Meanwhile", orchtest.Files{"other": "1\n"})
			clone.Git("fetch", "--quiet")
			clone.Git("merge", "--quiet", "--no-commit", how, "origin/"+branch)
			clone.Commit("Greet people (#1)", nil)
			clone.Commit("Later", orchtest.Files{"hello": "howdy\n"})
			clone.Git("push", "--quiet", "origin", "main", ":"+branch)

			orchtest.Says(t, repo.Orch(0, "phase", "run").Stdout, "landed", "`git pull`")
			if left := repo.Git("ls-remote", "origin", branch); left != "" {
				t.Errorf("pushed again: %s", left)
			}
			repo.Git("pull", "--quiet")
			if status, _ := statusOf(t, repo.Orch(0, "status", "--json")); status.Status != "landed" || strings.Contains(strings.Join(status.Notes, " "), "git pull") {
				t.Errorf("after the pull: %+v", status)
			}
		})
	}
}

func TestStatusAndCleanFollowAPullRequest(t *testing.T) {
	t.Parallel()
	repo, clone := withOrigin(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	_, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	wantAfterPull := func(want string) {
		t.Helper()
		clone.Git("push", "--quiet")
		repo.Git("pull", "--quiet")
		if status, _ := statusOf(t, repo.Orch(0, "status", "--json")); string(status.Status) != want {
			t.Fatalf("the run is %s, not %s", status.Status, want)
		}
	}
	clone.Commit("Meanwhile", orchtest.Files{"other": "1\n"})
	wantAfterPull("proposed")
	clone.Git("fetch", "--quiet")
	clone.Git("merge", "--quiet", "--squash", "origin/"+branch)
	clone.Commit("Greet people (#1)", nil)
	wantAfterPull("landed")
	clone.Git("revert", "--no-edit", "HEAD")
	wantAfterPull("paused")
	clone.Git("revert", "--no-edit", "HEAD")
	wantAfterPull("landed")
	repo.Orch(0, "clean")
	if left := repo.Git("branch", "--list", "orch/*"); left != "" {
		t.Errorf("clean left %s", left)
	}
}

func TestAnotherPlanLeavesThePullRequestAlone(t *testing.T) {
	t.Parallel()
	repo, _ := withOrigin(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	monday, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	repo.Write(orchtest.Files{"orch.yaml": "land: pr\nworkers: [{id: bye, run: touch bye, allowed_artifacts: bye}]\n"})
	tuesday, _ := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	if pushed := repo.Git("ls-remote", "origin", branch); tuesday.RunID == monday.RunID || !strings.HasPrefix(pushed, monday.Integration) {
		t.Errorf("run %s left %s", tuesday.RunID, pushed)
	}
}

func TestARerunBuildsOnATeammatesCommit(t *testing.T) {
	t.Parallel()
	writing := func(first, last string) orchtest.Files {
		return orchtest.Files{"orch.yaml": "goal: Count\nland: pr\nvalidate: '! grep -q 1 list || ! grep -q bad list'\n" +
			"workers: [{id: list, run: 'printf \"%s\\n\" " + first + " 2 3 " + last + " >list', allowed_artifacts: list,\n" +
			"  verification: '! grep -q 1 list || ! grep -q worse list'}]\n"}
	}
	repo, clone := withOrigin(t, writing("one", "4"))
	_, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	clone.Git("fetch", "--quiet")
	clone.Git("switch", "--quiet", branch)
	theirs := clone.Commit("Apply a suggestion", orchtest.Files{"list": "1\n2\n3\n4\n"})
	clone.Git("push", "--quiet")

	repo.Orch(0, "land", "--pr")
	repo.Write(writing("uno", "4"))
	orchtest.Says(t, repo.Orch(1, "phase", "run").Stdout, "conflicts with theirs in list", "git merge")
	repo.Write(writing("one", "bad"))
	orchtest.Says(t, repo.Orch(1, "phase", "run").Stdout, "fails validate")
	repo.Write(writing("one", "worse"))
	orchtest.Says(t, repo.Orch(1, "phase", "run").Stdout, "fails the verification of list")
	if tip := repo.Git("ls-remote", "origin", branch); !strings.HasPrefix(tip, theirs) {
		t.Fatalf("the branch is at %s, not at their %s", tip, theirs)
	}

	repo.Write(writing("one", "four"))
	repo.Orch(0, "phase", "run")
	clone.Git("pull", "--quiet", "--ff-only")
	if got := clone.Read("list"); got != "1\n2\n3\nfour\n" {
		t.Errorf("the branch has %q", got)
	}

	clone.Git("switch", "--quiet", "main")
	clone.Git("merge", "--quiet", "--squash", branch)
	clone.Commit("Count (#1)", nil)
	clone.Git("push", "--quiet", "origin", "main", ":"+branch)
	repo.Git("fetch", "--quiet", "--prune")
	if status, _ := statusOf(t, repo.Orch(0, "status", "--json")); status.Status != "landed" {
		t.Errorf("after the merge the run is %s", status.Status)
	}
}

func TestAStackIsBuiltUponPartByPart(t *testing.T) {
	t.Parallel()
	writing := func(script string) orchtest.Files {
		return orchtest.Files{"orch.yaml": "goal: Stack\nland: pr\npull_request: {stack: true, branch: s}\nworkers:\n" +
			"- {id: a, run: touch a, allowed_artifacts: a}\n- {id: b, depends_on: a, run: '" + script + "', allowed_artifacts: b*}\n"}
	}
	repo, clone := withOrigin(t, writing("seq 20 >b; echo wrong >b-wrong"))
	repo.Orch(0, "phase", "run")
	clone.Git("fetch", "--quiet")
	clone.Git("switch", "--quiet", "s-b")
	clone.Git("mv", "b", "moved")
	clone.Commit("Move it", nil)
	clone.Git("push", "--quiet")

	repo.Write(writing("seq 21 >b"))
	orchtest.Says(t, repo.Orch(1, "phase", "run").Stdout, "would take the run's new work to moved")
	repo.Write(writing("seq 20 >b; rm -f b-wrong"))
	repo.Orch(0, "phase", "run")
	clone.Git("pull", "--quiet", "--ff-only")
	if got := clone.Git("ls-files"); got != "a\nmoved\norch.yaml" {
		t.Errorf("the upper branch has %q", got)
	}
}
