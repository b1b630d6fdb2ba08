package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/worktree"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("PLAY_HOLDER"); dir != "" {
		playHolder(dir)
	}
	orchtest.Main(m)
}

type files = orchtest.Files

// fixture is a repository and its pool.
type fixture struct {
	*orchtest.Repo
	t      *testing.T
	opts   worktree.Options
	pool   *worktree.Pool
	leases int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	repo := orchtest.NewRepo(t, files{
		".gitignore": "out/\nnode_modules/\n.env\n", "a": "a\n", "b": "b\n", "src/c": "c\n", "src/deep/d": "d\n", "docs/e": "e\n",
	})
	return &fixture{Repo: repo, t: t, opts: worktree.Options{Repo: repo.Dir, Root: filepath.Join(repo.Home, "the pool")}}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// open opens the pool on first use, so that a test can configure things first.
// It watches even these small worktrees.
func (f *fixture) open() *worktree.Pool {
	f.t.Helper()
	if f.pool == nil {
		pool, err := worktree.Open(f.t.Context(), f.opts)
		f.must(err)
		pool.WatchAlways()
		f.t.Cleanup(func() { _ = pool.Close() })
		f.pool = pool
	}
	return f.pool
}

// reopen makes what follows the work of another process.
func (f *fixture) reopen() {
	f.t.Helper()
	f.must(f.open().Close())
	f.pool = nil
}

// lease is a writer's lease at HEAD.
type lease struct {
	*worktree.Worktree
	*fixture
	opts worktree.LeaseOptions
}

func (f *fixture) lease() *lease {
	f.t.Helper()
	f.leases++
	return f.leaseWith(worktree.LeaseOptions{Branch: fmt.Sprint("orch/w", f.leases), SaveRef: fmt.Sprint("refs/orch/saved/", f.leases)})
}

func (f *fixture) leaseWith(opts worktree.LeaseOptions) *lease {
	f.t.Helper()
	if opts.Commit == "" {
		opts.Commit = f.Git("rev-parse", "HEAD")
	}
	if opts.Writable == nil && !opts.Pristine {
		opts.Writable = []string{"absent"} // so that the watch speaks for every file
	}
	w, err := f.open().Lease(f.t.Context(), opts)
	f.must(err)
	f.t.Cleanup(func() { _ = w.Release(f.t.Context()) })
	return &lease{w, f, opts}
}

// sh runs a script in the user's checkout.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	return f.shell(f.Dir, f.Env, script)
}

func (f *fixture) shell(dir string, env []string, script string) string {
	f.t.Helper()
	var out strings.Builder
	code, err := proc.Run(f.t.Context(), proc.Command{Args: proc.Shell("set -e\n" + script), Dir: dir, Env: env, Stdout: &out, Stderr: &out})
	if err != nil || code != 0 {
		f.t.Fatalf("%s\nexit %d, %v\n%s", script, code, err, out.String())
	}
	return strings.TrimSpace(out.String())
}

func (l *lease) dir() string { return l.Dir() }

// work runs a script as the worker.
func (l *lease) work(script string) string {
	l.t.Helper()
	return l.shell(l.dir(), append(l.Env(), l.fixture.Env...), script)
}

func (l *lease) tryCommit() (worktree.Commit, error) {
	return l.Commit(l.t.Context(), worktree.CommitOptions{Message: "Do the task\n", MaxFileSize: 10_000})
}

// commit makes the task commit, checks what is true of every one, and returns
// its changes.
func (l *lease) commit() string {
	l.t.Helper()
	commit, err := l.tryCommit()
	l.must(err)
	l.equal("HEAD", l.work("git rev-parse HEAD HEAD^{tree}"), commit.ID+"\n"+commit.Tree)
	l.Git("merge-base", "--is-ancestor", commit.ID, l.opts.SaveRef)
	if !commit.Empty {
		l.equal("parents", l.Git("rev-parse", commit.ID+"^@"), l.opts.Commit)
	}
	return l.changes(commit.ID)
}

// changes lists how rev differs from the lease's commit, as in "M a, A src/new".
func (l *lease) changes(rev string) string {
	l.t.Helper()
	diff := l.Git("diff-tree", "-r", "--name-status", "--ignore-submodules=none", l.opts.Commit, rev)
	return strings.NewReplacer("\t", " ", "\n", ", ").Replace(diff)
}

func (l *lease) release() {
	l.t.Helper()
	l.must(l.Release(l.t.Context()))
}

func (f *fixture) clean(force bool) worktree.CleanResult {
	f.t.Helper()
	result, err := f.open().Clean(f.t.Context(), worktree.CleanOptions{Force: force})
	f.must(err)
	return result
}

func (f *fixture) equal(what string, got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
