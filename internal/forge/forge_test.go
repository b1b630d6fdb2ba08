package forge_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/test/githubtest"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

const oneWorker = `goal: Greet people
workers:
  - {id: hello, run: echo hello >hello, allowed_artifacts: hello}
`

// addRemote adds a remote that is named by address, and pushes to a bare repository.
func addRemote(t *testing.T, repo *orchtest.Repo, name, address string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name+".git")
	repo.Env = append(repo.Env, "GIT_ALLOW_PROTOCOL=file")
	repo.Git("init", "--quiet", "--bare", dir)
	repo.Git("remote", "add", name, address)
	repo.Git("remote", "set-url", "--push", name, dir)
	repo.Git("push", "--quiet", name, "main")
}

// only returns the one pull request that has been opened.
func only(t *testing.T, hub *githubtest.Server) githubtest.Pull {
	t.Helper()
	pulls := hub.Pulls()
	if len(pulls) != 1 {
		t.Fatalf("%d pull requests were opened, want 1", len(pulls))
	}
	return pulls[0]
}

func statusOf(t *testing.T, exit orchtest.Exit) (status report.Status, branch string) {
	t.Helper()
	orchtest.Must(t, json.Unmarshal([]byte(exit.Stdout), &status))
	return status, "orch/" + status.RunID + "/integration"
}

func TestLandOpensAPullRequestAndThenUpdatesIt(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": oneWorker})
	hub := githubtest.Start(t, repo)
	origin := hub.AddRemote(repo, "origin", "acme/shop")
	base := repo.Git("rev-parse", "main")
	repo.Orch(0, "phase", "run", "--no-land")

	hub.Intercept(func(w http.ResponseWriter, _ string, _ func()) { w.WriteHeader(http.StatusServiceUnavailable) })
	orchtest.Says(t, repo.Orch(2, "land", "--pr").Stderr, "503", "is pushed; try again with `orch land --pr`", "https://github.localhost/acme/shop/compare/main...orch/")
	hub.Intercept(nil)

	status, branch := statusOf(t, repo.Orch(0, "land", "--pr", "--json"))
	pr := only(t, hub)
	if status.Status != "proposed" || status.PullRequest != pr.URL || origin.Git("rev-parse", branch) != status.Integration {
		t.Fatalf("status %+v does not fit %+v", status, pr)
	}
	if pr.Repository != "acme/shop" || pr.Base != "main" || pr.Head != branch || pr.Title != "Greet people" {
		t.Errorf("opened %+v", pr)
	}
	orchtest.Says(t, pr.Body, "Made by running `echo hello >hello`.", "No tests or other checks were run.")

	// Changed work replaces the branch, and running again keeps to the pull request.
	repo.Write(orchtest.Files{"orch.yaml": strings.ReplaceAll(oneWorker, "hello", "howdy")})
	orchtest.Says(t, repo.Orch(0, "phase", "run").Stdout, "updated the pull request "+pr.URL)
	orchtest.Says(t, only(t, hub).Body, "`echo howdy >howdy`")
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

func TestRemotesAreReadAsGitAndGhReadThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fork   string
		config []string
	}{
		"a fork as the push remote":         {"me/shop", []string{"remote.pushDefault", "other"}},
		"a fork as the pushurl":             {"me/shop", []string{"remote.origin.pushurl", githubtest.URL("me/shop")}},
		"a fork of the same organisation's": {"acme/shop-next", []string{"remote.pushDefault", "other"}},
		"insteadOf":                         {"", []string{"remote.origin.url", "hub:acme/shop.git", "url.http://" + githubtest.Host + "/.insteadOf", "hub:"}},
		"an SSH alias":                      {"", []string{"remote.origin.url", "git@work:acme/shop.git"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
			hub := githubtest.Start(t, repo)
			hub.AddRemote(repo, "origin", "acme/shop")
			hub.AddRemote(repo, "other", cmp.Or(c.fork, "me/shop"))
			for pair := range slices.Chunk(c.config, 2) {
				repo.Git("config", pair[0], pair[1])
			}
			bin := repo.In(t.TempDir())
			bin.WriteScript("ssh", `if [ "$1" = -G ]; then echo hostname `+githubtest.Host+`; exit; fi
for command; do :; done; cd '`+filepath.Dir(filepath.Dir(hub.Dir("acme/shop")))+`' && exec sh -c "git ${command#git-}"`)
			repo.Env = append(repo.Env, "PATH="+bin.Dir+":"+proc.Getenv(repo.Env, "PATH"))

			_, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
			if c.fork != "" {
				orchtest.Says(t, repo.Orch(0, "land").Stdout, "updated the pull request")
			}
			if pr := only(t, hub); pr.Repository != "acme/shop" || pr.HeadRepository != cmp.Or(c.fork, "acme/shop") || pr.Head != branch {
				t.Errorf("opened %+v", pr)
			}
		})
	}
}

func TestAGhThatCannotHelpIsAsGoodAsNone(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	hub := githubtest.Start(t, repo)
	addRemote(t, repo, "origin", "http://gitlab.localhost/acme/shop.git")
	hub.AddRemote(repo, "mirror", "acme/shop")
	repo.Env = append(repo.Env, "GH_ENTERPRISE_TOKEN=made-up")
	status, _ := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	orchtest.Says(t, status.Detail, "gh does not know the remote's host", "https://gitlab.localhost/acme/shop/-/merge_requests/new?")

	repo.Git("remote", "set-url", "origin", githubtest.URL("acme/shop"))
	repo.Env = append(repo.Env, "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=")
	status, _ = statusOf(t, repo.Orch(0, "land", "--json"))
	orchtest.Says(t, status.Detail, "not signed in (`gh auth login`)")
}

func TestWithoutGhItPushes(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{"orch.yaml": "land: pr\n" + oneWorker})
	orchtest.Says(t, repo.Orch(2, "phase", "run").Stderr, "git remote add origin")
	addRemote(t, repo, "origin", "http://me:made-up-password@"+githubtest.Host+"/acme/shop.git")
	repo.Commit("Not pushed yet", nil)

	status, branch := statusOf(t, repo.Orch(0, "phase", "run", "--json"))
	orchtest.Says(t, status.Detail, "gh is not installed", "at https://"+githubtest.Host+"/acme/shop/compare/main..."+branch)
	orchtest.Says(t, strings.Join(status.Notes, "\n"), "without 1 commit of main that origin/main lacks", "Not pushed yet", "could not be fetched")
}
