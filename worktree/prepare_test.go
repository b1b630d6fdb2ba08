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
	for _, want := range []string{"", "./node_modules/kept"} {
		l = f.leaseWith(worktree.LeaseOptions{Pristine: true})
		f.equal("pristine", l.work(list), want)
		l.work("mkdir -p node_modules; echo > node_modules/kept")
		l.release()
	}
	f.equal("rescued", f.Git("for-each-ref", "refs/orch/rescued"), "")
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
