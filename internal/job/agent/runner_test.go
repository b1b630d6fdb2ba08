package agent

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func newRunner(t testing.TB, repo *orchtest.Repo) *Runner {
	t.Helper()
	opened, err := git.Open(t.Context(), repo.Dir)
	if err != nil {
		t.Fatal(err)
	}
	config, err := opened.Config(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewRunner(t.Context(), opened, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func perform(t testing.TB, r *Runner, repo *orchtest.Repo, script string) job.Result {
	t.Helper()
	result, err := r.Perform(t.Context(), Task{
		Job: job.Job{Kind: job.Work, Branch: "own", Worker: plan.Worker{ID: "w", Archetype: archetypes.Builder, Run: script}},
		Dir: repo.Dir, Env: repo.Env, Log: io.Discard, Report: func(job.Report) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestGuardHoldsWhateverTheRepositoryIsCalled(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{".gitignore": ".husky/"})
	odd := repo.In(filepath.Join(repo.Home, `it's [a] "$repo" *\ é`))
	repo.Git("clone", "--quiet", ".", odd.Dir)
	odd.Git("config", "core.hooksPath", ".husky")
	odd.Write(orchtest.Files{".husky/post-commit": "#!/bin/sh\ntouch hooked"})
	if err := os.Chmod(filepath.Join(odd.Dir, ".husky/post-commit"), 0o755); err != nil {
		t.Fatal(err)
	}
	worktree := repo.In(filepath.Join(repo.Home, "worktree"))
	odd.Git("worktree", "add", "--quiet", "-b", "own", worktree.Dir)

	result := perform(t, newRunner(t, odd), worktree, "git commit --allow-empty -m x && test -e hooked && ! git update-ref refs/heads/main HEAD && ! git stash")

	if result.Outcome != job.Passed {
		t.Error(result.Detail)
	}
}

func TestOnlyACrashedRunsScratchIsSweptAway(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, nil)
	live, crashed := newRunner(t, repo), newRunner(t, repo)
	crashed.lock.Unlock()
	for _, r := range []*Runner{live, crashed} {
		if err := os.Chtimes(r.scratch, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}

	newRunner(t, repo)

	_, liveErr := os.Stat(live.scratch)
	if _, err := os.Stat(crashed.scratch); err == nil || liveErr != nil {
		t.Errorf("the crashed run's: %v; the live run's: %v", err, liveErr)
	}
}

// BenchmarkRunWorker is what briefing and starting a `run` worker costs.
func BenchmarkRunWorker(b *testing.B) {
	repo := orchtest.NewRepo(b, nil)
	r := newRunner(b, repo)
	for b.Loop() {
		perform(b, r, repo, ":")
	}
}
