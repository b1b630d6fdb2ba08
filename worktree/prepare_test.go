package worktree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orch/orch/worktree"
)

func TestWhatSetupMadeIsNotCommitted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Write(files{"node_modules/theirs": "theirs"})
	const setup = `mkdir gen out; echo x | tee gen/made out/made a > b; rm docs/e; git init -q tool; ln -s %q node_modules`
	for script, want := range map[string]string{
		"true": "",
		"echo x > gen/mine; echo y > gen/made; echo x > a; echo y > b":     "M b, A gen/mine",
		"echo x > out/mine; git add -Af -- . ':!tool'; git commit -qm all": "A out/mine",
	} {
		l := f.lease()
		l.work(fmt.Sprintf(setup, f.Dir+"/node_modules"))
		f.must(l.MarkPrepared(t.Context()))
		l.work(script)
		f.equal(script, l.commit(), want)
		f.equal("still there for verification", l.work("cat a out/made node_modules/theirs"), "x\nx\ntheirs")
		l.release()
	}
	f.clean(true)
	f.equal("the user's folder", f.Read("node_modules/theirs"), "theirs")
}

func TestCopiedFilesAreThereAndNeverCommitted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Commit("Include", files{".worktreeinclude": "# secrets\n.env\n"})
	f.Write(files{".env": "top", "src/.env": "deep", "out/cache/x": "cache", "out/other": "no", "a": "the user's edit"})
	f.sh("chmod 600 .env; ln -s x out/cache/link")
	f.opts.Copy = []string{"out/cache/", "a", "absent"}
	for range 2 {
		l := f.lease()
		f.equal("copies", l.work("cat .env src/.env out/cache/link a; ls out; ls -l .env | cut -c-10"), "topdeepcachea\ncache\n-rw-------")
		l.work("echo changed > .env; rm .gitignore; git add -Af")
		f.equal("commit", l.commit(), "D .gitignore")
		l.release()
	}
	f.equal("the user's file", f.Read(".env"), "top")
}

func TestKeptPathsSurviveReuse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.opts.Keep = []string{"node_modules/", "/out/cache", "unignored/"}
	const list = "find . -name kept -o -name junk | sort | xargs"
	l := f.lease()
	l.work(`for d in node_modules src/node_modules new/node_modules out/cache unignored; do mkdir -p $d; echo > $d/kept; done
		echo > out/junk; echo > new/junk`)
	l.release()
	for range 2 {
		l = f.lease()
		f.equal("files", l.work(list), "./new/node_modules/kept ./node_modules/kept ./out/cache/kept ./src/node_modules/kept ./unignored/kept")
		f.equal("commit", l.commit(), "")
		l.release()
		f.reopen()
	}
	f.equal("rescued", f.Git("for-each-ref", "refs/orch/rescued"), "")
}

func TestACheckGetsOnlyKeptPathsFromACommitThatPassedAndThatItBuildsOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.opts.Keep = []string{"/out/"}
	f.sh(`git switch -qc other; echo x > b; git commit -qam Other
		git switch -qc next main; echo x > a; git commit -qam Next; git branch squashed $(git commit-tree -m Next next^{tree})
		git switch -qc removes; git rm -q b; git commit -qm Removes; git switch -q main`)
	for i, c := range []struct {
		commit, want string
		check, pass  bool
	}{
		{commit: "main"},
		{commit: "main", check: true},             // after a worker
		{commit: "main", check: true, pass: true}, // after a failure
		{commit: "next", check: true, pass: true, want: "2"},
		{commit: "squashed", check: true, pass: true, want: "3"},
		{commit: "other", check: true, pass: true},
		{commit: "next", check: true, pass: true},
		{commit: "removes", check: true, pass: true},
		{commit: "removes", want: "7"},
		{commit: "removes", check: true}, // after a reader
	} {
		l := f.leaseWith(worktree.LeaseOptions{Commit: c.commit, Pristine: c.check})
		f.equal(fmt.Sprint("lease ", i), l.work(fmt.Sprintf("mkdir -p out; touch out/by; cat out/by; echo %d > out/by", i)), c.want)
		if c.pass {
			l.MarkPassed()
		}
		l.release()
		f.reopen()
	}
}

func TestACopyIsNeverALinkBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(`mkdir -p out/copied out/uncopied ~/shared/deep; echo theirs | tee ~/file ~/shared/deep/file out/uncopied/file > out/copied/file
		ln -s ~/file ~/shared/link; cd out/copied
		ln -s ~/file absolute; ln -s ../../../home/file relative; ln -s ~/shared dir; ln -s ../uncopied/file ignored
		ln -s "$PWD/file" sibling; ln -s "$PWD/../../src" code; ln ~/file hard
		ln -s ~/absent dangling; ln -s circle circle; ln -s /bin/sh program`)
	f.opts.Copy = []string{"out/copied/"}
	l := f.lease()
	f.equal("links", l.work("cd out/copied; readlink sibling code; test -h program; ./program -c true; cat absolute dir/link"), "file\n../../src\ntheirs\ntheirs")
	l.work("cd out/copied; echo mine | tee absolute relative dir/link dir/deep/file ignored sibling code/c hard dangling")
	f.equal("commit", l.commit(), "M src/c")
	f.equal("the user's files", f.sh("test ! -e ~/absent; cat ~/file ~/shared/deep/file out/*/file src/c | uniq"), "theirs\nc")
	l.release()

	f.reopen()
	f.sh("ln -s . ~/shared/again")
	if _, err := f.open().Lease(t.Context(), worktree.LeaseOptions{Commit: "HEAD"}); err == nil || !strings.Contains(err.Error(), "would hold itself") {
		t.Errorf("a directory that holds itself: got %v", err)
	}
}

func TestWorktreeincludeCopiesOnlyIgnoredFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Commit("Include", files{".worktreeinclude": "src/\nloose\n"})
	f.Write(files{"src/.env": "", "src/never-added": "", "src/new/.env": "", "src/new/never-added": "", "loose": "", "named": ""})
	f.opts.Copy = []string{"named"}
	f.equal("copies", f.lease().work("git ls-files --others | xargs"), "named src/.env src/new/.env")
}

func TestASparseWorktree(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Commit("More", files{"src/other/f": "f\n"})
	f.opts.Sparse = []string{"src/deep/", "./src/deep/er"}
	config := f.Read(".git/config")
	f.equal("hidden", fmt.Sprint(worktree.Hidden(f.opts.Sparse, strings.Fields(f.Git("ls-files")))), "[docs/e src/other/f]")
	for i, c := range []struct{ script, want string }{
		{"echo x > src/deep/d", "M src/deep/d"},
		{"mkdir docs lib; echo x | tee docs/e docs/new > lib/new", "M docs/e, A docs/new, A lib/new"},
		{"git reset -q --hard; mkdir src/other; rm src/c", "D src/c"},
		{"true", ""},
	} {
		l := f.lease()
		f.equal("files", l.work("find * | sort | xargs; git status --porcelain"), "a b src src/c src/deep src/deep/d")
		l.work(c.script)
		f.equal(c.script, l.commit(), c.want)
		l.release()
		if i == 1 {
			f.Commit("Outside", files{"docs/more": "x", "src/other/f": "x"})
		}
	}
	f.equal("the repository's config", f.Read(".git/config"), config)
}
