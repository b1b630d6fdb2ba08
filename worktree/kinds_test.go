package worktree_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/worktree"
)

// moveTo makes a repository beside the first one the user's.
func (f *fixture) moveTo(name string) {
	f.Repo = f.In(f.Dir + "/../" + name)
	f.opts.Repo = f.Dir
}

func TestEveryKindOfRepository(t *testing.T) {
	t.Parallel()
	const serve = "git config uploadpack.allowFilter true; git commit -q --allow-empty -m Second; "
	for name, kind := range map[string]struct{ init, script, dir string }{
		"sha256":   {init: "--object-format=sha256"},
		"reftable": {init: "--ref-format=reftable"},
		"shallow":  {script: serve + "git clone -q --depth 1 file://$PWD ../user", dir: "user"},
		"partial":  {script: serve + "git clone -q --filter=blob:none --no-checkout file://$PWD ../user", dir: "user"},
		"bare":     {script: "git clone -q --bare . ../user.git", dir: "user.git"},
		"beside .bare": {script: `git clone -q --bare . ../user/.bare; cd ../user; echo gitdir: .bare > .git
			git worktree add -q main; git -C main sparse-checkout set docs`, dir: "user/main"},
		"sparse":            {script: "git sparse-checkout set --sparse-index docs"},
		"sparse, old style": {script: "git config core.sparseCheckout true; echo /docs > .git/info/sparse-checkout; git read-tree -mu HEAD"},
		"tuned index":       {script: "for k in feature.manyFiles core.splitIndex core.ignoreStat; do git config $k true; done"},
		"odd path":          {script: `git clone -q . "../a b'é"; ln -s "a b'é" ../link; mkdir ~/real; ln -s real ~/"the pool"`, dir: "link"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			if kind.init != "" {
				// Before 2.45 git has no reftable, and this tests the files that it has.
				f.sh("rm -rf .git; git init -q " + kind.init + " || git init -q; git add .; git commit -qm Start")
			}
			if f.sh(kind.script); kind.dir != "" {
				f.moveTo(kind.dir)
			}
			config := f.Git("config", "--list")
			var dir string
			for round := range 3 {
				l := f.lease()
				f.equal("checkout", l.work("git status --porcelain; git branch --show-current; cat src/deep/d"), l.opts.Branch+"\nd")
				if round > 0 {
					f.equal("reused", l.dir(), dir)
				}
				l.work("echo x > src/c; echo x > new; rm a")
				own := "HEAD"
				if round == 1 {
					own = l.work("git switch -q --detach; git commit -qam own; git rev-parse HEAD; git reset -q HEAD^")
				}
				f.equal("commit", l.commit(), "D a, A new, M src/c")
				f.Git("merge-base", "--is-ancestor", own, l.opts.SaveRef)
				l.release()
				dir = l.dir()
				f.reopen()
			}
			f.Git("fsck")
			f.equal("removed", f.clean(false).Removed, 1)
			f.equal("config", f.Git("config", "--list"), config)
			f.equal("rescued", f.Git("for-each-ref", "refs/orch/rescued"), "")
		})
	}
}

func TestAFailedCheckoutNamesItsCause(t *testing.T) {
	t.Parallel()
	for cause, script := range map[string]string{
		"smudge filter broken failed": `echo 'src/* filter=broken' > .gitattributes; git add .; git commit -qm Filter; git clone -q . ../user; cd ../user
			git config filter.broken.smudge false; git config filter.broken.clean cat; git config filter.broken.required true`,
		"promisor remote": `git config uploadpack.allowFilter true; git clone -q --filter=blob:none --no-checkout file://$PWD ../user; rm -rf .git`,
	} {
		f := newFixture(t)
		f.sh(script)
		f.moveTo("user")
		_, err := f.open().Lease(t.Context(), worktree.LeaseOptions{Commit: "HEAD", Branch: "w", SaveRef: "refs/orch/w"})
		if _, ok := errors.AsType[*worktree.CheckoutError](err); !ok || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %s, got %v", cause, err)
		}
		f.equal("left behind", f.sh("git for-each-ref refs/orch refs/heads/w; git worktree list | sed 1d; ls ~/'the pool'/*"), "")
	}
}

func TestLFSFilesArePresentAndStoredAsPointers(t *testing.T) {
	t.Parallel()
	orchtest.Need(t, "git-lfs")
	f := newFixture(t)
	f.sh(`git lfs install --local; git lfs track '*.bin'; echo content > old.bin; git add .; git commit -qm LFS`)
	for range 2 {
		l := f.lease()
		f.equal("file", l.work("cat old.bin; git status --porcelain --ignored"), "content")
		l.work("echo x > old.bin; head -c 20000 /dev/zero > large.bin")
		f.equal("commit", l.commit(), "A large.bin, M old.bin")
		if blob := f.Git("show", l.opts.Branch+":large.bin"); !strings.HasSuffix(blob, "size 20000") {
			t.Errorf("committed %.50q", blob)
		}
		l.release()
	}
	f.Git("lfs", "fsck", "orch/w1")
}

func newFixtureWithSubmodules(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	f.sh(`git config --global protocol.file.allow always
		git init -q ../inner; cd ../inner; echo inner > i; git add .; git commit -qm Inner
		git init -q ../lib; cd ../lib; git submodule -q add ../inner; echo old > l; git add .; git commit -qm Old
		echo new > l; git commit -qam New
		cd ../repo; git submodule -q add ../lib; git submodule -q add ../inner absent; git submodule -q update --init --recursive
		git config -f .gitmodules submodule.lib.ignore all; git commit -qam Submodules; git submodule -q deinit absent`)
	return f
}

func TestSubmodulesAreAsInTheUsersCheckout(t *testing.T) {
	t.Parallel()
	f := newFixtureWithSubmodules(t)
	f.must(os.RemoveAll(f.Dir + "/../inner"))
	config := f.Read(".git/config")
	for _, c := range []struct{ script, want string }{
		{"echo x > a", "M a"},
		{"git -C lib switch -q --detach HEAD^", "M lib"},
		{"git -C lib update-index --skip-worktree l; git -C lib config user.name Other; chmod 600 lib/l", ""},
		{"rm -rf lib", "D lib"},
		{"true", ""},
	} {
		l := f.lease()
		f.equal("checkout", l.work("cat lib/l lib/inner/i; ls -A absent; git -C lib config user.name; git -C lib ls-files -v l"), "new\ninner\nTest\nH l")
		l.work(c.script)
		f.equal(c.script, l.commit(), c.want)
		l.release()
	}
	f.equal("moved", f.leaseWith(worktree.LeaseOptions{Commit: "orch/w2"}).work("cat lib/l"), "old")
	f.equal("config", f.Read(".git/config"), config)
	f.equal("rescued", f.Git("for-each-ref", "refs/orch/rescued"), "")
}

func TestWorkInsideASubmoduleIsSetAside(t *testing.T) {
	t.Parallel()
	f := newFixtureWithSubmodules(t)
	for script, path := range map[string]string{
		"echo x > lib/l": "lib", "echo x > lib/inner/new": "lib", "echo x > absent/new": "absent",
		"echo x > lib/l; git -C lib commit -qam own; git add -f lib": "lib",
	} {
		l := f.lease()
		l.work(script)
		_, err := l.tryCommit()
		if refusal, ok := errors.AsType[*worktree.UncommittableError](err); !ok || refusal.Paths[0] != path {
			t.Errorf("%s: got %v", script, err)
		}
		l.release()
	}
	f.equal("kept", len(f.clean(false).Kept), 4)
}
