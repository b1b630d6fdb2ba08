package worktree_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/orch/orch/worktree"
)

// dirt is every way we know to leave a mark on a worktree. $F is a tracked
// file, $D a tracked directory, $G the git directory and $T a place outside.
var dirt = []string{
	`echo x >> $F`, `: > $F`, `rm $F`, `touch -t 200001010000 $F`, `printf 'x\r\n' > $F`,
	`cp -p $F $T/was; tr a-z A-Z < $T/was > $F; touch -r $T/was $F`,
	`chmod 600 $F`, `chmod +x $F`, `chmod -x $F`, `chmod 000 $F`,
	`chmod 700 $D`, `chmod g+s,+t $D`, `chmod 555 $D`, `chmod 000 $D`, `chmod 750 .`,
	`rm $F; ln -s $T/precious $F`, `rm $F; mkdir $F; echo x > $F/x`, `rm $F; mkfifo $F.pipe`,
	`rm -r $D`, `rm -r $D; echo x > $D`, `rm -r $D; ln -s $T $D`, `mv $D $D.moved`, `mv $D $T/away$$`,
	`mv $D $T/away$$; echo x > $T/away$$/x; mv $T/away$$ $D`, `cp -pR $D copy; rm -r $D; mv copy $D`,
	`ln $F hard; echo x >> hard`, `ln -s $T node_modules`, `mkdir -p $D/empty/inside`, `mkfifo $D/pipe`,
	`echo x > $D/new`, `echo x > "$D/odd name
"`, `mkdir -p out/ro; echo x > out/ro/x; chmod 555 out/ro`, `echo x > .env`,
	`mkdir $D/.git; echo x > $D/.git/junk`, `git init -q out/repo`,
	`echo '*' > $D/.gitignore`, `echo '* text eol=crlf' > .gitattributes; rm $F; git checkout -- $F`,
	`git update-index --assume-unchanged $F; echo x >> $F`, `git update-index --skip-worktree $F; echo x >> $F`,
	`git update-index --skip-worktree $F; rm $F`, `git update-index --chmod=+x $F`, `git update-index --index-version 4`,
	`git update-index --split-index`, `git update-index --untracked-cache; git status`, `git rm --cached $F`,
	`echo x > later; git add -N later`, `mkdir out; echo x > out/x; git add -f out`, `git read-tree --empty`,
	`echo x >> $F; git commit -am own`, `git switch --detach HEAD^`, `git switch -c own$$`, `git switch --orphan none$$`,
	`git merge rival`, `git merge rival; git add -A`, `git cherry-pick rival`, `git revert -n HEAD`, `git rebase rival`,
	`git bisect start HEAD HEAD~2`, `git update-ref refs/worktree/mine HEAD`, `git fetch . main`,
	`git config --worktree core.autocrlf true; rm $F; git checkout -- $F`, `git config --worktree user.name Other`,
	`git sparse-checkout set docs`, `git sparse-checkout set --sparse-index docs`, `git worktree lock .`,
	`rm $G/index`, `echo junk > $G/index`, `echo junk > $G/HEAD`, `touch $G/index.lock $G/HEAD.lock`, `rm $G/*index`,
	`rm .git`, `rm -r $G`, `git clean -ffdx; git rm -rf .`,
}

// Set ORCH_TEST_ROUNDS for a longer run.
func TestAReusedWorktreeCannotBeToldFromAFreshOne(t *testing.T) {
	t.Parallel()
	rounds, _ := strconv.Atoi(os.Getenv("ORCH_TEST_ROUNDS"))
	for seed, watched := range []bool{true, false} {
		t.Run(fmt.Sprint("watched=", watched), func(t *testing.T) {
			t.Parallel()
			dirtyAndReuse(t, uint64(seed), max(rounds, len(dirt)), watched)
		})
	}
}

func dirtyAndReuse(t *testing.T, seed uint64, total int, watched bool) {
	t.Helper()
	f, random := newFixture(t), rand.New(rand.NewPCG(seed, 4))
	fresh := f.history()
	outside := t.TempDir()
	defer f.Run("chmod", "-R", "u+rwx", outside, f.opts.Root)
	f.In(outside).Write(files{"precious": "precious"})

	var script, lastDir string
	reused := 0
	for round := range total + 1 {
		if !watched {
			f.open().WatchNever()
		}
		commit := pick(random, "main", "main", "main", "main^", "rival", "other")
		opts := worktree.LeaseOptions{Commit: commit}
		if random.IntN(4) > 0 {
			opts.Branch, opts.SaveRef = fmt.Sprint("w", round), fmt.Sprint("refs/orch/", round)
		}
		l := f.leaseWith(opts)
		if got := f.fingerprint(l.dir()); got != fresh[commit] || l.work("git branch --show-current") != opts.Branch {
			t.Fatalf("round %d, at %s after:\n%s\n--- got\n%s\n--- want\n%s", round, commit, script, got, fresh[commit])
		}
		f.equal("watched", l.Watched(), watched && runtime.GOOS == "linux")
		if l.dir() == lastDir {
			reused++
		}
		lastDir, script = l.dir(), dirtyScript(random, dirt[round%len(dirt)])
		l.work(fmt.Sprintf("T=%q G=$(git rev-parse --absolute-git-dir)\n%s", outside, script))
		if opts.SaveRef != "" && random.IntN(2) == 0 {
			// It may be refused; the next worker must not care.
			_, _ = l.Commit(t.Context(), worktree.CommitOptions{Message: "Dirt", Last: round%2 == 0})
		}
		_ = l.Release(t.Context())
		if random.IntN(8) == 0 {
			f.reopen()
		}
	}
	if reused < total*8/10 {
		t.Errorf("only %d of %d worktrees were reused", reused, total)
	}
	f.equal("outside", f.In(outside).Read("precious"), "precious")
}

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

// dirtyScript mixes one kind of dirt with up to two others.
func dirtyScript(random *rand.Rand, first string) string {
	var script strings.Builder
	for i := range 1 + random.IntN(3) {
		step := first
		if i > 0 {
			step = pick(random, dirt...)
		}
		fmt.Fprintf(&script, "(F=%s D=%s; %s) >/dev/null 2>&1 || true\n",
			pick(random, "a", "run", "src/c", "src/deep/d"), pick(random, "src", "src/deep", "docs"), step)
	}
	return script.String()
}

// history adds commits that differ in every way that matters to a checkout, and
// returns the fingerprints of worktrees that git itself made of them.
func (f *fixture) history() map[string]string {
	f.t.Helper()
	f.sh(`git config extensions.worktreeConfig true
		echo run > run; chmod +x run; ln -s a link; git add .; git commit -qm Kinds
		git switch -qc rival; echo rival > a; rm b; mkdir b; echo x > b/x; echo '* eol=crlf' > src/.gitattributes
		git add .; git commit -qm Rival
		git switch -qc other main; rm -r b link docs src/deep; mkdir b link; echo x | tee b/x link/x > docs; chmod +x a
		git add .; git commit -qm Other
		git switch -q main; echo main > a; mkdir -p lib/sub; echo x > lib/sub/x; git add .; git commit -qm Main`)
	fresh := map[string]string{}
	for _, commit := range []string{"main", "main^", "rival", "other"} {
		dir := filepath.Join(f.t.TempDir(), "fresh")
		f.Git("worktree", "add", "--detach", dir, commit)
		f.sh(fmt.Sprintf(`cd "$(git -C %q rev-parse --absolute-git-dir)"; rm -rf logs ORIG_HEAD refs`, dir))
		fresh[commit] = f.fingerprint(dir)
	}
	return fresh
}

// fingerprint is all that a worker can find out about its worktree.
func (f *fixture) fingerprint(dir string) string {
	f.t.Helper()
	var out strings.Builder
	f.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir+"/.git" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintf(&out, "%q %v", path[len(dir):], info.Mode())
		if target, err := os.Readlink(path); err == nil {
			fmt.Fprintf(&out, " to %s", target)
		} else if info.Mode().IsRegular() {
			content, _ := os.ReadFile(path)
			fmt.Fprintf(&out, " %q, %d links, backdated %v", content, info.Sys().(*syscall.Stat_t).Nlink, info.ModTime().Year() == 2000)
		}
		out.WriteByte('\n')
		return nil
	}))
	return out.String() + f.shell(dir, f.Env, `
		G=$(git rev-parse --absolute-git-dir); ls -A "$G" | grep -vx orch-base-index; head -c 8 "$G/index" | od -c
		git rev-parse HEAD; git ls-files -v --stage --resolve-undo; git --no-optional-locks status --porcelain --ignored`)
}

func TestAWatchThatOverflowsIsNotBelieved(t *testing.T) {
	t.Parallel()
	limit := 16384
	if text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events"); err == nil {
		limit, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	l := newFixture(t).lease()
	for i := range min(limit, 1<<20) + 1 {
		l.must(os.Chmod(l.dir()+[]string{"/a", "/b"}[i%2], 0o644))
	}
	l.work("echo x > src/c")
	l.equal("commit", l.commit(), "M src/c")
}

func TestAScanSeesAWriteThroughALinkOutside(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	l := f.lease()
	l.work("ln src/c ../link")
	l.release()
	f.sh(fmt.Sprintf("echo x >> %q", filepath.Join(f.open().Root(), "link")))
	f.equal("file", f.leaseWith(worktree.LeaseOptions{Pristine: true}).work("cat src/c"), "c")
}

func TestAChangedCheckoutSettingMakesANewWorktree(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.lease().release()
	f.reopen()
	f.Git("config", "core.autocrlf", "true")
	l := f.lease()
	f.equal("file", f.In(l.dir()).Read("src/c"), "c\r\n")
	l.work(`printf 'x\r\n' > a; touch b`)
	f.equal("commit", l.commit(), "M a")
	f.equal("blob", f.Git("show", l.opts.Branch+":a"), "x")
	f.equal("worktrees", strings.Count(f.Git("worktree", "list"), "\n"), 1)
}
