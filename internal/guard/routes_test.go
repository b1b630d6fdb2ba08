package guard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// Set-ups that routes share.
const (
	diverged    = "echo later >later; save;"
	conflicting = "echo mine >src/a; save;"
	withOrigin  = "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main;"
	// withTasks makes a real run, and tags the task commits bad and good. It
	// then deletes the branches, so that only the trailers tell.
	withTasks = `cat >../plan.yaml <<-EOF
		workers:
		- {id: good, run: echo >src/new, allowed_artifacts: src/}
		- {id: bad, run: echo >ci/job, allowed_artifacts: src/}
		EOF
		orch phase run build -f ../plan.yaml || true
		for w in good bad; do git tag $w $(git for-each-ref --format='%(objectname)' "refs/heads/orch/*/$w"); done
		git branch -D $(git branch --list 'orch/*');`
)

// route is a way into main. In its command, $B is bad or good.
type route struct {
	name, setUp, command string
	// staged says that git itself lets the user have work staged.
	staged bool
	// onServer says that the main to look at is origin's.
	onServer bool
}

var routes = []route{
	{name: "merge commit", setUp: diverged, command: "git merge agent/$B"},
	{name: "merge --no-ff", command: "git merge --no-ff -m Join agent/$B"},
	{name: "merge --no-verify", setUp: diverged, command: "git merge --no-verify agent/$B"},
	{name: "merge --autostash", setUp: diverged, command: "git merge --autostash agent/$B"},
	{name: "merge of several", setUp: "branch human other;" + diverged, command: "git merge human agent/$B"},
	{name: "merge by commit id", setUp: diverged, command: "git merge -m Join $(git rev-parse agent/$B)"},
	{name: "merge after a conflict", setUp: conflicting, command: "git merge agent/$B || echo both >src/a; git add src; git commit --no-verify -m Join"},
	{name: "merge in another worktree", setUp: diverged + "git switch -q --detach; git worktree add -q ../linked main", command: "git merge agent/$B"},
	{name: "merge through a third branch", command: "git branch via/$B $(git commit-tree -p main -p agent/$B -m Via agent/$B^{tree}); git merge via/$B", staged: true},
	{name: "fast-forward", command: "git merge --ff-only agent/$B", staged: true},
	{name: "fast-forward --autostash", command: "git merge --autostash agent/$B"},
	{name: "fast-forward by commit id", command: "git merge $(git rev-parse agent/$B)", staged: true},
	{name: "fast-forward to part of a branch", setUp: "for b in good bad; do git switch -q agent/$b; save; done; git switch -q main", command: "git merge $(git rev-parse agent/$B~)", staged: true},
	{name: "squash", setUp: diverged, command: "git merge --squash agent/$B; git commit -m Squash"},
	{name: "squash, not diverged", command: "git merge --squash agent/$B; git commit --no-verify -m Squash"},
	{name: "squash after a conflict", setUp: conflicting, command: "git merge --squash agent/$B || echo both >src/a; git add src; git commit -m Squash"},
	{name: "pull", setUp: withOrigin + "git branch -D agent/bad agent/good;" + diverged, command: "git pull --no-rebase origin agent/$B"},
	{name: "pull from a URL", setUp: "git clone -q --bare . ../fork; git branch -D agent/bad agent/good", command: "git pull --ff-only ../fork agent/$B", staged: true},
	{name: "pull --rebase", setUp: withOrigin + diverged, command: "git pull --rebase --autostash origin agent/$B"},
	{name: "cherry-pick", setUp: diverged, command: "git cherry-pick agent/$B"},
	{name: "cherry-pick of a task commit", setUp: withTasks + diverged, command: "git cherry-pick $B"},
	{name: "cherry-pick in a clone without the run", setUp: withTasks + "rm -r .git/orch/runs;" + diverged, command: "git cherry-pick $B"},
	{name: "rebase onto a branch", setUp: diverged, command: "git rebase --autostash agent/$B"},
	{name: "rebase onto a task commit", setUp: withTasks + diverged, command: "git rebase --autostash $B"},
	{name: "rebase of a task commit", setUp: withTasks + diverged + "for b in bad good; do git switch -qc copy/$b $b; git rebase -q main; done; git switch -q main", command: "git merge copy/$B", staged: true},
	{name: "reset", command: "git reset --keep agent/$B"},
	{name: "update-ref", setUp: "git switch -q --detach", command: "git update-ref refs/heads/main agent/$B", staged: true},
	{name: "branch --force", setUp: "git switch -q --detach", command: "git branch --force main agent/$B", staged: true},
	{name: "push", setUp: withOrigin, command: "git push origin agent/$B:main", staged: true, onServer: true},
	{name: "push by commit id", setUp: withOrigin, command: "git push origin $(git rev-parse agent/$B):main", staged: true, onServer: true},
	{name: "push of an earlier merge", setUp: withOrigin + diverged + "for b in bad good; do git switch -qc via/$b main; git merge -q agent/$b; git branch -qD agent/$b; git push -q origin :agent/$b; done", command: "git push origin via/$B:main", staged: true, onServer: true},
	{name: "pre-receive", setUp: withTasks + withOrigin + "cd ../origin; orch hook install --server", command: "ORCH_GUARD=off git push --no-verify origin $B:main", staged: true, onServer: true},
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	for _, d := range routes {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(d.setUp)
			u.sh("orch hook install")
			if strings.Contains(d.setUp, "../linked") {
				u = u.in("../linked")
			}
			u.sh("echo unstaged >>notes; echo untracked >mine")
			if d.staged {
				u.sh("echo staged >>todo; git add todo; echo more >>todo")
			}
			tip := "git rev-parse main"
			if d.onServer {
				tip = "git -C ../origin rev-parse main"
			}
			const work = "git status --porcelain notes todo mine; cat notes todo mine; git show :todo"
			oldTip, oldCheckout, oldWork := u.sh(tip), u.checkout(), u.sh(work)

			refusal := u.isRefused("B=bad;"+d.command, "ci/job", "forbidden by ci/")
			u.wantSame("main", u.sh(tip), oldTip)
			u.followAdvice(refusal)
			u.wantSame("the checkout", u.checkout(), oldCheckout)

			u.passes("B=good;" + d.command)
			if u.sh(tip) == oldTip {
				t.Error("the clean branch did not move main")
			}
			u.wantSame("uncommitted work", u.sh(work), oldWork)
		})
	}
}

// The routes that the docs call open. If git comes to show one to a hook, this
// test says that the docs can drop it.
func TestOpenRoutes(t *testing.T) {
	t.Parallel()
	docs, err := os.ReadFile(filepath.Join(orchtest.Root(), "docs", "limits.md"))
	if err != nil {
		t.Fatal(err)
	}
	for documented, script := range map[string]string{
		"git branch -C":            "git switch -q --detach; git branch -C agent/bad main",
		"git branch -M":            "git switch -q --detach; git branch -M agent/bad main",
		"core.hooksPath=/dev/null": "git -c core.hooksPath=/dev/null merge agent/bad",
		"git cherry-pick -n":       "git cherry-pick -n agent/bad; git commit -m Copy",
		"git push --no-verify":     withOrigin + "(cd ../origin; orch hook install --server); git push --no-verify origin agent/bad:main; git pull",
	} {
		t.Run(documented, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh("orch hook install;" + script)
			u.wantSame("ci/job on main", u.sh("git show main:ci/job"), "agent/bad")
			if !strings.Contains(string(docs), documented) {
				t.Errorf("docs/limits.md does not mention %s", documented)
			}
		})
	}
}
