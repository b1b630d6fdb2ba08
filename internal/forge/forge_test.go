package forge_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

const oneWorker = `goal: Greet people
workers:
  - {id: hello, run: echo hello >hello, allowed_artifacts: hello}
`

// addRemote adds a remote that is named by address, and pushes to a bare repository.
func addRemote(t *testing.T, repo *orchtest.Repo, name, address string) (bare *orchtest.Repo) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name+".git")
	repo.Env = append(repo.Env, "GIT_ALLOW_PROTOCOL=file")
	repo.Git("init", "--quiet", "--bare", dir)
	repo.Git("remote", "add", name, address)
	repo.Git("remote", "set-url", "--push", name, dir)
	repo.Git("push", "--quiet", name, "main")
	return repo.In(dir)
}

func statusOf(t *testing.T, exit orchtest.Exit) (status report.Status, branch string) {
	t.Helper()
	must(t, json.Unmarshal([]byte(exit.Stdout), &status))
	return status, "orch/" + status.RunID + "/integration"
}

func TestLandOpensAPullRequestAndThenUpdatesIt(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": oneWorker})
	hub, origin := newHub(t, repo), addRemote(t, repo, "origin", "http://"+hubHost+"/acme/shop.git")
	base := repo.Git("rev-parse", "main")
	repo.Orch(0, "phase", "run", "--no-land")

	hub.setDown(true)
	says(t, repo.Orch(2, "land", "--pr").Stderr, "503", "is pushed; try again with `orch land --pr`")
	hub.setDown(false)

	status, branch := statusOf(t, repo.Orch(0, "land", "--pr", "--json"))
	pr := hub.only()
	if status.Status != "proposed" || status.PullRequest != pr.URL || origin.Git("rev-parse", branch) != status.Integration {
		t.Fatalf("status %+v does not fit %+v", status, pr)
	}
	if pr.Repository != "acme/shop" || pr.Base != "main" || pr.Head != branch || pr.Title != "Greet people" {
		t.Errorf("opened %+v", pr)
	}
	says(t, pr.Body, "## Worker Status Table", "| hello | passed", "proposed")

	// Changed work replaces the branch, and running again keeps to the pull request.
	repo.Write(orchtest.Files{"orch.yaml": strings.ReplaceAll(oneWorker, "hello", "howdy")})
	says(t, repo.Orch(0, "phase", "run").Stdout, "updated the pull request "+pr.URL)
	says(t, hub.only().Body, "| howdy | passed")
	if got := origin.Git("ls-tree", "--name-only", branch); got != "howdy\norch.yaml" {
		t.Errorf("the pushed branch holds %q", got)
	}
	if repo.Git("rev-parse", "main") != base || origin.Git("rev-parse", "main") != base {
		t.Error("the target has moved")
	}

	// Once it has been merged and pulled, there is nothing more to propose.
	repo.Git("merge", "--quiet", "--squash", branch)
	merged := repo.Commit("Greet people (#1)", nil)
	if status, _ := statusOf(t, repo.Orch(0, "phase", "run", "--json")); status.Status != "landed" || repo.Git("rev-parse", "main") != merged {
		t.Errorf("after the merge: %+v", status)
	}
}

func TestAForkProposesToItsUpstream(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	hub := newHub(t, repo)
	upstream, fork := addRemote(t, repo, "acme", "http://"+hubHost+"/acme/shop"), addRemote(t, repo, "origin", "git@"+hubHost+":me/shop.git")
	repo.Git("config", "branch.main.remote", "acme")
	repo.Git("config", "remote.pushDefault", "origin")

	_, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	repo.Orch(0, "land")
	if pr := hub.only(); pr.Repository != "acme/shop" || pr.Head != "me:"+branch {
		t.Errorf("opened %+v", pr)
	}
	if fork.Git("branch", "--list", branch) == "" || upstream.Git("branch", "--list", branch) != "" {
		t.Error("the branch did not go to the fork alone")
	}
}

func TestAGhThatCannotHelpIsAsGoodAsNone(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	newHub(t, repo)
	addRemote(t, repo, "origin", "http://gitlab.localhost/acme/shop.git")
	status, _ := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	says(t, status.Detail, "gh does not know the remote's host", "https://gitlab.localhost/acme/shop/-/merge_requests/new?")

	repo.Env = append(repo.Env, "GH_TOKEN=", "GH_HOST=")
	status, _ = statusOf(t, repo.Orch(0, "land", "--json"))
	says(t, status.Detail, "gh auth login")
}

func TestWithoutGhItPushesAndLosesNobodysCommit(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	says(t, repo.Orch(2, "phase", "run").Stderr, "git remote add origin")
	origin := addRemote(t, repo, "origin", "http://me:made-up-password@"+hubHost+"/acme/shop.git")
	repo.Commit("Not pushed yet", nil)

	status, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	says(t, status.Detail, "gh is not installed", "at https://"+hubHost+"/acme/shop/compare/main..."+branch)
	says(t, strings.Join(status.Notes, "\n"), "without 1 commit of main that origin/main lacks", "Not pushed yet", "could not be fetched")

	theirs := origin.Git("commit-tree", "-p", branch, "-m", "A reviewer's fix", branch+"^{tree}")
	origin.Git("update-ref", "refs/heads/"+branch, theirs)
	says(t, repo.Orch(2, "land").Stderr, "which orch did not push", "git push origin --delete "+branch)
	if origin.Git("rev-parse", branch) != theirs {
		t.Error("the reviewer's commit is gone")
	}
	repo.Git("push", "--quiet", "origin", "--delete", branch)
	repo.Orch(0, "land")
}
