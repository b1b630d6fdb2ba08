package worktree_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/worktree"
)

func TestAHookThatRefusesKeepsTheWork(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{".git/hooks", "out/husky", "tracked"} {
		f := newFixture(t)
		f.WriteScript(dir+"/pre-commit", `git diff --cached --name-only; echo spoiled > a; git add a; echo litter > litter; exit 3`)
		f.Git("-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "-qm", "Hooks"+f.Git("add", "."))
		if dir != ".git/hooks" {
			f.Git("config", "core.hooksPath", dir)
		}
		l := f.lease()
		l.work("echo x > a; rm -rf tracked/pre-commit")
		commit, err := l.tryCommit()
		if refusal, ok := errors.AsType[*worktree.HookError](err); !ok || !strings.HasPrefix(refusal.Output, "a") {
			t.Fatalf("%s: got %v", dir, err)
		}
		f.equal("worktree", l.work("git status --porcelain; cat a"), "x")
		l.release()
		f.equal("refs", f.Git("rev-parse", l.opts.Branch, l.opts.SaveRef), commit.ID+"\n"+commit.ID)

		l = f.lease()
		l.work("echo x > a")
		_, err = l.Commit(t.Context(), worktree.CommitOptions{Message: "Skip", SkipHooks: true})
		f.must(err)
	}
}

func TestHooksShapeTheCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteScript(".git/hooks/pre-commit", `echo formatted > a; git add a; echo unstaged > b; echo litter > litter`)
	f.WriteScript(".git/hooks/commit-msg", `echo "On: $(git branch --show-current)" >> "$1"`)
	l := f.lease()
	l.work("echo x > a")
	f.equal("commit", l.commit(), "M a")
	f.equal("content", l.work("git status --porcelain; git log -1 --format=%B; cat a b"), "Do the task\nOn: orch/w1\n\nformatted\nb")
	f.equal("the worker's version is kept", f.Git("show", l.opts.SaveRef+"^2:a"), "x")

	f.WriteScript(".git/hooks/pre-commit", "true")
	l = f.lease()
	l.work("echo x > a")
	l.commit()
	f.equal("saved", f.Git("rev-parse", l.opts.SaveRef), f.Git("rev-parse", l.opts.Branch))

	f.WriteScript(".git/hooks/post-commit", `[ -e more ] || { touch more; git add more; git commit -qm more; }`)
	l = f.lease()
	l.work("echo x > a")
	f.equal("one commit", l.commit(), "M a, A more")
}

func TestHooksRunOneAtATime(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteScript(".git/hooks/pre-commit", fmt.Sprintf("mkdir %[1]q || exit; sleep 0.1; rmdir %[1]q", filepath.Join(f.Home, "busy")))
	var leases []*lease
	for range 3 {
		leases = append(leases, f.lease())
		leases[len(leases)-1].work("echo x > a")
	}
	var commits sync.WaitGroup
	for _, l := range leases {
		commits.Go(func() {
			if _, err := l.tryCommit(); err != nil {
				t.Error(err)
			}
		})
	}
	commits.Wait()
}

func TestCommitsAreSignedAsInTheUsersCheckout(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sh(orchtest.Need(t, "ssh-keygen") + ` -q -t ed25519 -N '' -f ~/key
		echo "test@example.com $(cat ~/key.pub)" > ~/signers
		git config gpg.ssh.allowedSignersFile ~/signers; git config gpg.format ssh; git config extensions.worktreeConfig true
		git config --worktree user.signingKey ~/key; git config --worktree commit.gpgSign true`)
	for range 2 {
		l := f.lease()
		l.work("echo x > b; git commit -qam own; echo x > a")
		l.commit()
		f.Git("verify-commit", l.opts.Branch, l.opts.SaveRef)
		f.WriteScript(".git/hooks/pre-commit", "true")
	}

	f.must(os.Remove(filepath.Join(f.Home, "key")))
	l := f.lease()
	l.work("echo x > a")
	if commit, err := l.tryCommit(); err == nil {
		t.Errorf("made %v without a key", commit)
	}
	l.release()
	f.equal("branch", l.changes(l.opts.Branch), "")
	f.equal("saved", l.changes(l.opts.SaveRef), "M a")
}

func TestAHookThatFindsTheProjectFromItsOwnPathFindsTheWorktree(t *testing.T) {
	t.Parallel()
	const format = `; echo formatted >> a; git add --all`
	for name, install := range map[string]func(*fixture){
		"default": func(f *fixture) { f.WriteScript(".git/hooks/pre-commit", `cd "$(dirname "$0")/../.."`+format) },
		"tracked": func(f *fixture) {
			f.WriteScript("tools/hooks/pre-commit", `cd "$(dirname "$0")/../.."`+format)
			f.Git("config", "core.hooksPath", "tools/hooks")
		},
		"absolute": func(f *fixture) {
			f.WriteScript("hooks/pre-commit", `cd "$(dirname "$0")/.."`+format)
			f.Git("config", "core.hooksPath", f.Dir+"/hooks")
		},
		"linked": func(f *fixture) {
			f.WriteScript("tools/check", `cd "$(dirname "$(readlink -f "$0")")/.."`+format)
			f.sh("ln -s ../../tools/check .git/hooks/pre-commit")
		},
		"husky": func(f *fixture) {
			f.WriteScript(".husky/_/pre-commit", `sh -e "$(dirname "$(dirname "$0")")/pre-commit"`)
			f.Write(files{".husky/_/.gitignore": "*\n", ".husky/pre-commit": `cd "$(dirname "$0")/.."` + format})
			f.Git("config", "core.hooksPath", ".husky/_")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			install(f)
			f.sh("git add .; git commit -qn --allow-empty -m Hooks; echo draft > b")
			l := f.lease()
			l.work("echo x > a")
			f.equal("commit", l.commit(), "M a")
			f.equal("worktree", l.work("cat a; git status --porcelain --ignored . :!.husky/_"), "x\nformatted")
			f.equal("the user's checkout", f.Git("status", "--porcelain"), " M b")
		})
	}
}

func TestAWorkerCannotEditAScriptThatAHookLinksTo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteScript("check", "exit 1")
	f.sh("git add .; git commit -qm Check; ln -s ../../check .git/hooks/pre-commit")
	l := f.lease()
	l.work("echo true > check")
	if _, err := l.tryCommit(); !errors.As(err, new(*worktree.HookError)) {
		t.Errorf("got %v", err)
	}
}

func TestAHooksFixIsStagedOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteScript(".git/hooks/pre-commit", `grep -q fixed new && exit; echo fixed > new; echo fixed > b; echo litter > litter; exit 1`)
	l := f.lease()
	l.work("echo x > new")
	f.equal("commit", l.commit(), "M b, A new")
	f.equal("worktree", l.work("git status --porcelain; cat new"), "fixed")
	f.equal("the worker's version is kept", f.Git("show", l.opts.SaveRef+"^2:new"), "x")
}

func TestSetupInstallsHooksForItsWorktreeAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.WriteScript("hooks/pre-commit", "echo setup > b; git add b")
	f.WriteScript("hooks/commit-msg", "exit 1")
	f.sh("git add .; git commit -qm Hooks; echo mine > untracked")
	f.WriteScript(".git/hooks/commit-msg", `echo Mine >> "$1"`)
	l := f.lease()
	f.must(l.InstallHooks(t.Context(), func(string) error {
		f.equal("the user's checkout", l.work(`git config core.hooksPath hooks; cat "$(git rev-parse --git-common-dir)/../untracked"`), "mine")
		return nil
	}))
	l.work("echo true > hooks/pre-commit")
	f.equal("commit", l.commit(), "M b, M hooks/pre-commit")
	f.equal("message", l.work("git log -1 --format=%B"), "Do the task\nMine")
	f.equal("the user's setting", f.Git("config", "--default=", "core.hooksPath"), "")
}

func TestAFileWithTheSameBytesIsNoWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Write(files{"dos": "a\r\nb\r\n", "mixed": "a\r\nb\n", "large": "data\n", "edited": "a\r\n", "staged": "a\r\n"})
	f.sh(`git add .; git commit -qm Old; git config filter.store.clean 'sed s/^/pointer-to-/'
		printf 'dos text\nmixed text eol=crlf\nlarge filter=store\nedited text\nstaged text\n' > .gitattributes; git add .gitattributes; git commit -qm Rules`)
	l := f.leaseWith(worktree.LeaseOptions{Branch: "w", SaveRef: "refs/orch/w", InScope: func(path string) bool { return path == "staged" }})
	l.work(`for f in dos mixed large staged; do cp $f t; mv t $f; done; git add large staged; printf 'b\r\n' > edited`)
	f.equal("commit", l.commit(), "M edited, M staged")
}
