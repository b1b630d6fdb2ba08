package worktree_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/orch/orch/worktree"
)

// Each case runs in the worktree that the one before it left.
func TestTheTaskCommitHoldsWhatTheWorkerLeft(t *testing.T) {
	t.Parallel()
	cases := []struct{ script, want string }{
		{"true", ""},
		{"echo x > a", "M a"},
		{"touch a; chmod 600 b; mkdir -p empty out; echo x > out/x; mkfifo pipe", ""},
		{"rm a; echo x > new; mkdir -p n/e; echo x > n/e/w; chmod +x b", "D a, M b, A n/e/w, A new"},
		{"cp -p a t; echo x > a; touch -r t a; rm t", "M a"},
		{"mv src lib", "A lib/c, A lib/deep/d, D src/c, D src/deep/d"},
		{"mv src t; mv docs src; mv t docs", "A docs/c, A docs/deep/d, D docs/e, D src/c, D src/deep/d, A src/e"},
		{"rm a; mkdir a; echo x > a/x; rm -r docs; echo x > docs", "D a, A a/x, A docs, D docs/e"},
		{"mv src/deep far; ln -s ../far src/deep", "A far/d, A src/deep, D src/deep/d"},
		{"rm a; ln -s b a; rm b; mkfifo b", "T a, D b"},
		{"ln src/c link; echo x >> link", "A link, M src/c"},
		{`echo x > ':(glob)*'; echo x > 'q"
é'`, `A :(glob)*, A "q\"\n\303\251"`},
		{"mkdir out; echo x > out/x; echo y > out/y; git add -f out/x; echo z >> out/x", "A out/x"},
		{"mkdir out; echo x > out/x; git add -fN out/x", "A out/x"},
		{"echo a >> .gitignore; git rm -q --cached a b", "M .gitignore, D a"},
		{"echo x > new; git add new; rm new; echo x > a; git add a; git show HEAD:a > a", ""},
		{"git update-index --assume-unchanged a; git update-index --skip-worktree b; echo x | tee a > b", "M a, M b"},
		{"echo x > a; git commit -qam one; echo x > b", "M a, M b"},
		{"git switch -qc other; echo x > a; git commit -qam one", "M a"},
		{"git switch -q --orphan orphan; echo x > a", "D .gitignore, M a, D b, D docs/e, D src/c, D src/deep/d"},
		{"echo y > a; git merge -q other >&2 || git commit -qam y; git merge -q other || true", "M a"},
		{"echo x > a; cd $(git rev-parse --git-dir); echo junk | tee index > HEAD; touch index.lock", "M a"},
		{"echo x > a; rm $(git rev-parse --git-path index)", "M a"},
		{"echo x > a; touch $(git rev-parse --git-path $(git symbolic-ref HEAD)).lock", "M a"},
		{"echo x > a; rm -r $(git rev-parse --git-dir) .git", "M a"},
		{"git sparse-checkout set src; echo x > src/c", "M src/c"},
		{"for i in $(seq 120); do echo > out$i; done; echo 'out*' > .gitignore; echo x > new", "M .gitignore, A new"},
	}
	for _, watched := range []bool{true, false} {
		f := newFixture(t)
		f.Git("config", "status.showUntrackedFiles", "no")
		if !watched {
			f.open().WatchNever()
		}
		var dir string
		for _, c := range cases {
			l := f.lease()
			l.equal("before "+c.script, l.work("git status --porcelain -uall --ignored"), "")
			l.work(c.script)
			l.equal(c.script, l.commit(), c.want)
			l.equal("after "+c.script, l.work("git status --porcelain -uall; git branch --show-current"), l.opts.Branch)
			l.release()
			if dir != "" && dir != l.dir() {
				t.Errorf("no worktree was reused for %s", c.script)
			}
			dir = l.dir()
		}
		f.Git("fsck", "--strict")
	}
}

func TestTheWorkersOwnCommitsStayReachable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var commits []string
	for i, leave := range []string{"true", "git reset -q --hard HEAD^", "git switch -q --orphan lost"} {
		for _, start := range []string{"true", "git switch -q --detach"} {
			l := f.lease()
			commits = append(commits, l.work(start+"; echo "+l.opts.Branch+" > a; git commit -qam own; git rev-parse HEAD; "+leave+" 2>/dev/null"))
			if i != 1 {
				l.commit()
			}
			l.release()
		}
	}
	f.lease().release()
	f.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
	for _, commit := range commits {
		if f.Git("for-each-ref", "--contains", commit, "refs/orch/") == "" {
			t.Errorf("no save ref holds %s", commit)
		}
	}
}

func TestReleaseSavesWhatWasNotCommitted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.lease()
	first.work("echo first > a; echo x > new")
	first.release()
	f.equal("saved", first.changes(first.opts.SaveRef), "M a, A new")
	saved := f.Git("rev-parse", first.opts.SaveRef)

	again := f.leaseWith(first.opts)
	again.work("echo second > b")
	f.equal("commit", again.commit(), "M b")
	again.work("echo litter > a")
	again.release()
	f.equal("saved again", again.changes(first.opts.SaveRef), "M b")
	f.Git("merge-base", "--is-ancestor", saved, first.opts.SaveRef)
	f.Git("branch", "--delete", "--force", first.opts.Branch) // refused while it is checked out
}

func TestWhatACommitCannotHoldIsSetAside(t *testing.T) {
	t.Parallel()
	const commitInside = "; git -C app add .; git -C app commit -qm one"
	for _, c := range []struct{ script, cause, path, file string }{
		{"git init -q app; echo x > app/x", "nested repository", "app", "app/x"},
		{"git init -q app; echo x > app/x" + commitInside, "nested repository", "app", "app/x"},
		{"git init -q app; echo x > app/x" + commitInside + "; git add app; git commit -qm link", "nested repository", "app", "app/x"},
		{"git init -q src", "nested repository", "src", "src/.git/HEAD"},
		{"rm .git; git init -q", "nested repository", ".", ".git/HEAD"},
		{"mkdir .GIT; echo x > .GIT/x", "git refuses", ".GIT/x", ".GIT/x"},
		{"git config core.safecrlf true; echo 'b text' > .gitattributes; printf 'x\\r\\n' > b", "CRLF", ".", "b"},
		{"head -c 10001 /dev/zero > big", "over 10.0 kB", "big", "big"},
	} {
		f := newFixture(t)
		l := f.lease()
		l.work("echo x > a; " + c.script)
		_, err := l.tryCommit()
		refusal, ok := errors.AsType[*worktree.UncommittableError](err)
		if !ok || !strings.Contains(refusal.Cause, c.cause) {
			t.Fatalf("%s: got %v", c.script, err)
		}
		f.equal(c.script, refusal.Paths, []string{c.path})
		l.release()
		if c.path != "." {
			f.equal("saved", l.changes(l.opts.SaveRef), "M a")
		}
		retry := f.leaseWith(l.opts)
		f.equal("the branch is free", retry.work("git branch --show-current"), l.opts.Branch)
		retry.release()
		f.equal("kept", f.clean(false).Kept, []string{refusal.Dir})
		if _, err := os.Stat(refusal.Dir + "/" + c.file); err != nil {
			t.Error(err)
		}
		if c.path != "." {
			f.equal("removed by force", f.clean(true).Removed, 1)
		}
	}
}

func TestAReadOnlyLeaseReportsTrackedChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for script, want := range map[string]string{
		"touch a; echo x > new; echo x > staged; git add staged; git init -q app": "[]",
		"echo x > a; rm src/c":                              "[a src/c]",
		"git update-index --assume-unchanged a; echo x > a": "[a]",
		"echo x | tee b > new; git add .; git commit -qm x": "[b new]",
	} {
		l := f.leaseWith(worktree.LeaseOptions{})
		l.work(script)
		changes, err := l.TrackedChanges(t.Context())
		f.must(err)
		f.equal(script, changes, want)
		l.release()
	}
	f.equal("refs", f.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
}

func TestALeaseCanStartWithUncommittedChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	base := f.Git("rev-parse", "HEAD")
	f.sh("mkdir out; echo x > out/x; git add -f out; rm b")
	f.Commit("Markers", files{"a": "<<<<<<<\n"})
	opts := worktree.LeaseOptions{Commit: base, Tree: f.Git("rev-parse", "HEAD^{tree}"), SaveRef: "refs/orch/resolve"}
	for _, script := range []string{"true", "echo resolved > a; git add a"} {
		l := f.leaseWith(opts)
		f.equal("status", l.work("git status --porcelain; cat a"), "M  a\nD  b\nA  out/x\n<<<<<<<")
		l.work(script)
		f.equal("commit", l.commit(), "M a, D b, A out/x")
		l.release()
	}
}
