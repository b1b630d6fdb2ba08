package worktree_test

import (
	"fmt"
	"testing"

	"github.com/orch/orch/worktree"
)

func TestACheckGetsBackExactlyWhatACheckOfTheTargetLeft(t *testing.T) {
	t.Parallel()
	const describe = `find out src/cache | sort | while read f; do ls -ld "$f" | cut -c1-10; echo "$f"; readlink "$f" || test -d "$f" || cat "$f"; done
		find out src/cache ! -type l ! -newer ~/then | sort`
	f := newFixture(t)
	f.opts.Keep = []string{"/out/", "cache"}
	f.sh(`mkdir ~/outside; echo theirs > ~/outside/file; touch -t 200201010000 ~/then`)
	target := f.Git("rev-parse", "main")
	check := worktree.LeaseOptions{Commit: target, Target: target, Pristine: true}

	l := f.leaseWith(check)
	want := l.work(`mkdir -p out/dir out/other out/empty; echo 1 | tee out/dir/file out/other/file out/tool > src/cache; chmod +x out/tool
		ln -s tool out/link; touch -t 200101010000 out/dir/file out/dir src/cache; ` + describe)
	l.MarkPassed()
	l.release()

	for i, spoil := range []string{
		"echo 2 > out/dir/file; touch -t 200101010000 out/dir/file out/dir",
		"echo 2 | tee out/new out/dir/new > cache",
		"rm -r out src/cache",
		"rm -r out/dir; ln -s ~/outside out/dir",
		"rm -r out; ln -s ~/outside out",
		"rm out/tool out/link; mkdir out/tool; ln -s dir out/link; rmdir out/empty; touch out/empty",
		"chmod 600 out/tool; chmod 700 out/other",
	} {
		l = f.leaseWith(worktree.LeaseOptions{Commit: target, Target: target, Pristine: i%2 == 0})
		l.work(spoil)
		l.release()
		f.reopen()
		l = f.leaseWith(check)
		f.equal(fmt.Sprint("after ", spoil), l.work("test ! -e cache; "+describe), want)
		l.release()
	}
	f.equal("files outside", f.sh("ls ~/outside; cat ~/outside/file"), "file\ntheirs")
}

func TestABackupNeverReplacesATrackedFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.opts.Keep = []string{"/out/"}
	f.sh(`git switch -qc next; mkdir out; echo tracked > out/file; git add -f out/file; git commit -qm Next; git switch -q main`)
	target := f.Git("rev-parse", "main")
	l := f.leaseWith(worktree.LeaseOptions{Commit: target, Target: target, Pristine: true})
	l.work("mkdir out; echo built > out/file")
	l.MarkPassed()
	l.release()
	for range 2 {
		l = f.leaseWith(worktree.LeaseOptions{Commit: "next", Target: target, Pristine: true})
		f.equal("files", l.work("ls out; cat out/file; touch out/refused"), "file\ntracked")
		l.release()
	}
}
