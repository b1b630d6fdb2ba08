package worktree_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/worktree"
)

func TestABranchThatAPersonHasCheckedOutIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh("git worktree add -q -b theirs ../theirs; cd ../theirs; echo x > b; git commit -qam Theirs; echo edit > a")
	theirs := f.In(f.Dir + "/../theirs")
	tip := theirs.Git("rev-parse", "HEAD")
	l := f.leaseWith(worktree.LeaseOptions{Branch: "theirs", SaveRef: "refs/orch/w"})
	l.work("echo x > src/c")
	f.equal("commit", l.commit(), "M src/c")
	l.release()
	f.equal("their checkout", theirs.Git("rev-parse", "HEAD")+theirs.Git("status", "--porcelain"), tip+" M a")

	l = f.lease()
	l.work("git switch -q --detach; echo x > a")
	f.Git("switch", "--quiet", l.opts.Branch)
	l.commit()
	f.equal("taken during the lease", f.Git("rev-parse", "HEAD")+f.Git("status", "--porcelain"), l.opts.Commit)
}

func TestWhatOnlyTheBranchHeldIsRescued(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tip := f.sh("git switch -qc orch/w1; echo x > a; git commit -qam Fix; git rev-parse HEAD; git switch -q main")
	f.equal("file", f.lease().work("cat a"), "a")
	f.equal("rescued", f.Git("for-each-ref", "--format=%(objectname)", "refs/orch/rescued"), tip)
}

func TestEditsInAnIdleWorktreeAreRescued(t *testing.T) {
	t.Parallel()
	for _, then := range []func(*fixture){
		func(f *fixture) { f.equal("status", f.lease().work("git status --porcelain"), "") },
		func(f *fixture) { f.equal("removed", f.clean(false).Removed, 1) },
	} {
		f := newFixture(t)
		l := f.lease()
		l.work("echo x > b")
		l.release()
		f.reopen()
		f.In(l.dir()).Write(files{"a": "edit", "new": "new"})
		then(f)
		f.equal("rescued", l.changes(f.Git("for-each-ref", "--format=%(refname)", "refs/orch/rescued")), "M a, A new")
	}
}

func TestOnlyThePoolsOwnWorktreesAreTouched(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"replaced":       `git worktree remove --force "$W"; git worktree add -q --detach "$W"`,
		"deleted":        `rm -rf "$W"; git worktree add -qf --detach "$W"`,
		"linked":         `rm -rf "$W"; git worktree add -q --detach ../theirs; ln -s "$PWD/../theirs" "$W"`,
		"moved":          `git worktree move "$W" ../theirs; W=../theirs`,
		"lost .git file": `rm "$W/.git"`,
	} {
		for _, leaseFirst := range []bool{true, false} {
			f := newFixture(t)
			outer := f.In(f.Home)
			f.sh("cd; git init -q; echo x > tracked; git add tracked; git commit -qm Outer; echo edit > tracked")
			l := f.lease()
			l.release()
			f.reopen()
			dir := f.sh(fmt.Sprintf(`W=%q; %s; echo mine > "$W/a"; cd "$W"; pwd`, l.dir(), script))
			if leaseFirst {
				l = f.lease()
				f.equal(name, l.work("cat a"), "a")
				l.release()
			}
			kept := f.clean(true).Kept
			f.equal(name, f.In(dir).Read("a"), "mine\n")
			f.equal(name+": named", len(kept) == 1, name != "moved")
			f.equal(name+": the outer repository", outer.Git("status", "--porcelain", "-uno"), " M tracked")
			if name != "lost .git file" {
				f.equal(name+": still a worktree", f.In(dir).Git("status", "--porcelain"), " M a")
			}
		}
	}
}

func TestAWorkerThatRemovesItsWorktreeDeletesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	l := f.lease()
	l.work(`git worktree remove --force "$PWD"`)
	if commit, err := l.tryCommit(); err == nil || !strings.Contains(err.Error(), "removed") {
		t.Errorf("got %v, %v", commit, err)
	}
	l.release()
	f.equal("the branch is free", f.leaseWith(l.opts).work("git branch --show-current"), l.opts.Branch)
}

func TestProcessesShareAPool(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.opts.MaxIdle = 2
	var all sync.WaitGroup
	var pools []*worktree.Pool
	for p := range 3 {
		pool, err := worktree.Open(t.Context(), f.opts)
		f.must(err)
		pools = append(pools, pool)
		for w := range 3 {
			all.Go(func() {
				for n := range 3 {
					if err := addOwnFile(t.Context(), pool, fmt.Sprint("w", p, w, n)); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
	all.Wait()
	for _, pool := range pools {
		f.must(pool.Close())
	}
	f.equal("commits", strings.Count(f.Git("log", "--branches=w*", "--not", "main", "--format=", "--name-only"), "w"), 27)
	f.equal("worktrees", strings.Count(f.Git("worktree", "list"), "\n"), 2)
}

func addOwnFile(ctx context.Context, pool *worktree.Pool, name string) error {
	if err := pool.Recover(ctx); err != nil {
		return err
	}
	w, err := pool.Lease(ctx, worktree.LeaseOptions{Commit: "main", Branch: strings.ReplaceAll(name, " ", ""), SaveRef: "refs/orch/" + strings.ReplaceAll(name, " ", "")})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(w.Dir(), name), nil, 0o644); err != nil {
		return err
	}
	if _, err := w.Commit(ctx, worktree.CommitOptions{Message: name}); err != nil {
		return err
	}
	return w.Release(ctx)
}

func TestCleanLeavesWhatIsInUse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	busy, done, deleted := f.lease(), f.lease(), f.lease()
	done.release()
	deleted.release()
	f.In(f.open().Root()).Write(files{"opened/x": "theirs"})
	f.sh(fmt.Sprintf("rm -r %q*", deleted.dir()))
	result := f.clean(true)
	if result.Removed != 1 || result.Freed <= 0 || len(result.Kept) > 0 {
		t.Errorf("got %+v", result)
	}
	f.equal("worktrees", strings.Count(f.Git("worktree", "list"), "\n"), 1)
	f.equal("in use", busy.work("cat a ../opened/x"), "a\ntheirs")
}
