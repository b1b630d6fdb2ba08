package merge_test

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// landable has main checked out at the tag from, and a tag to that makes every
// kind of change.
func landable(t *testing.T) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, files{
		".gitignore": "*.log\nout/\n", ".gitattributes": "crlf text eol=crlf\nz-last filter=trap\n",
		"changed": "old\n", "crlf": "old\r\n", "deleted": "old\n", "file": "old\n", "dir/a": "old\n", "other": "old\n", "staged": "old\n",
	})
	sh(t, r, `git tag from; git switch -q --detach
		rm -r deleted file dir; mkdir file out; ln -s changed link
		for f in changed added file/a dir out/x z-last; do echo new >$f; done; printf 'new\r\n' >crlf
		git add -f out; save; git tag to; git switch -q main`)
	return r
}

var forward = merge.LandOptions{Branch: "main", From: "from", To: "to"}

const (
	unrelatedWork   = "echo mine >other; echo mine >staged; git add staged; echo more >>staged; echo mine >untracked; echo mine >a.log"
	unrelatedStatus = " M other\nMM staged\n?? untracked\n!! a.log"
	snapshot        = `git rev-parse main; git ls-files -sv; find . -name .git -prune -o -type f -exec cksum {} + | sort; ls "$(git rev-parse --git-dir)" | grep -vx orch`
)

func wantLanded(t *testing.T, r *orchtest.Repo, tag string) {
	t.Helper()
	equal(t, "main", r.Git("rev-parse", "main"), r.Git("rev-parse", tag))
	equal(t, "status", r.Git("status", "--porcelain", "--ignored"), unrelatedStatus)
	equal(t, "the user's work", sh(t, r, "cat other staged untracked a.log; git show :staged"), "mine\nmine\nmore\nmine\nmine\nmine")
	equal(t, "litter", sh(t, r, `find "$(git rev-parse --git-common-dir)" -name '*.lock' ! -name land.lock -o -name '*landing*'`), "")
}

func TestLandKeepsUnrelatedWork(t *testing.T) {
	t.Parallel()
	r := landable(t)
	sh(t, r, unrelatedWork+"; touch -t 200101010000 changed")
	hook(t, r, "reference-transaction", `test "$ORCH_GUARD" = off`)
	repo := open(t, r.Dir)
	for range 2 {
		must(t, repo.Land(t.Context(), forward))
		wantLanded(t, r, "to")
	}
	must(t, repo.Land(t.Context(), merge.LandOptions{Branch: "main", From: "to", To: "from"}))
	wantLanded(t, r, "from")
}

func TestLandOverwritesNothing(t *testing.T) {
	t.Parallel()
	const conflicting = "git switch -qc side; echo 1 >other; save; git switch -qc side2 main; echo 2 >other; save; git switch -q main;"
	for _, test := range []struct{ name, script, want string }{
		{"unstaged", "echo mine >changed; echo mine >deleted", "changed deleted"},
		{"truncated", ": >changed", "changed"},
		{"staged", "echo mine >changed; git add changed; echo old >changed", "changed"},
		{"deleted", "rm changed", "changed"},
		{"mode", "chmod +x changed", "changed"},
		{"untracked", "echo mine >added", "added"},
		{"no longer tracked", "git rm -q --cached deleted", "deleted"},
		{"intent to add", "echo mine >added; git add -N added", "added"},
		{"ignored", "mkdir out; echo mine >out/x", "out/x"},
		{"ignored in a directory that goes", "echo mine >dir/b.log", "dir/b.log"},
		{"staged in a directory that goes", "echo mine >dir/b; git add dir; rm dir/b", "dir/b"},
		{"directory where a file comes", "mkdir added; echo mine >added/b.log", "added/b.log"},
		{"file where a directory comes", "echo mine >out", "out"},
		{"link where a directory comes", "ln -s dir out", "out"},
		{"assumed unchanged", "git update-index --assume-unchanged changed; echo mine >changed", "changed"},
		{"skipped", "git update-index --skip-worktree changed; echo mine >changed", "changed"},
		{"merge", conflicting + "git merge -q --no-ff --no-commit side", "merge"},
		{"rebase", "git rebase -q --root --exec false || true", "rebase"},
		{"cherry-pick", conflicting + "git cherry-pick -n side; git cherry-pick -n side2 || true", "other"},
		{"index in use", ": >.git/index.lock", "git command"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := landable(t)
			sh(t, r, test.script)
			before := sh(t, r, snapshot)
			err := open(t, r.Dir).Land(t.Context(), forward)
			obstructed, ok := errors.AsType[*merge.ObstructedError](err)
			if !ok {
				t.Fatalf("got %v, want an obstruction", err)
			}
			operation, _, _ := strings.Cut(obstructed.Operation, " (")
			equal(t, "obstacle", operation+strings.Join(obstructed.Paths, " "), test.want)
			equal(t, "directory", obstructed.Dir, r.Dir)
			equal(t, "checkout", sh(t, r, snapshot), before)
		})
	}
}

func TestLandFindsEveryCheckout(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, script, from, checkout string }{
		{"linked from main", "git switch -q --detach; git worktree add -q ../linked main", ".", "../linked"},
		{"main from linked", "git worktree add -q --detach ../linked", "../linked", "."},
		{"from the git directory", "", ".git", "."},
		{"beside a bare one", "git clone -q --bare . ../.bare; git -C ../.bare worktree add -q ../linked main", "../.bare", "../linked"},
		{"beside one that is gone", "git worktree add -qf ../linked main; rm -r ../linked", ".", "."},
		{"split index", "git config core.splitIndex true; git update-index --split-index", ".", "."},
		{"sparse index", "git sparse-checkout set --sparse-index docs", ".", "."},
		{"reftable, where git has it", "git refs migrate --ref-format=reftable || true; git worktree add -q --detach ../linked", "../linked", "."},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := landable(t)
			sh(t, r, test.script)
			checkout := r.In(filepath.Join(r.Dir, test.checkout))
			sh(t, checkout, unrelatedWork)
			must(t, open(t, filepath.Join(r.Dir, test.from)).Land(t.Context(), forward))
			wantLanded(t, checkout, "to")
		})
	}
}

func TestLandKeepsIndexFlags(t *testing.T) {
	t.Parallel()
	r := landable(t)
	sh(t, r, "git update-index --skip-worktree changed; git update-index --assume-unchanged crlf")
	must(t, open(t, r.Dir).Land(t.Context(), forward))
	equal(t, "flags and content", sh(t, r, "git ls-files -v changed crlf; cat changed"), "S changed\nh crlf\nnew")
}

func TestLandRefusedByAHookChangesNothing(t *testing.T) {
	t.Parallel()
	r := landable(t)
	hook(t, r, "reference-transaction", "echo frozen >&2; exit 1")
	before := sh(t, r, snapshot)
	failsWith(t, open(t, r.Dir).Land(t.Context(), forward), "frozen")
	equal(t, "checkout", sh(t, r, snapshot), before)
}

func TestOneOfManyLandingsWins(t *testing.T) {
	t.Parallel()
	r := landable(t)
	targets := strings.Fields(sh(t, r, "for n in 1 2 3 4 5 6; do git commit-tree -p from -m $n 'to^{tree}'; done;"+unrelatedWork))
	errs := make([]error, len(targets))
	var wg sync.WaitGroup
	for i, to := range targets {
		repo := open(t, r.Dir)
		wg.Go(func() { errs[i] = repo.Land(t.Context(), merge.LandOptions{Branch: "main", From: "from", To: to}) })
	}
	wg.Wait()
	tip := r.Git("rev-parse", "main")
	for i, err := range errs {
		if targets[i] == tip {
			must(t, err)
		} else {
			equal[error](t, "a loser's error", err, &merge.MovedError{Tip: tip})
		}
	}
	wantLanded(t, r, tip)
}
