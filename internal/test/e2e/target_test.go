package e2e_test

import (
	"fmt"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// heldRun starts a run whose one worker waits for the test, and then runs script.
func heldRun(t *testing.T, script string) (*project, *background) {
	t.Helper()
	const plan = `
validate: git rev-parse HEAD^{tree} >>~/validated; test ! -e poison || test ! -e work
workers:
  - id: work
    run: %s; %s
    allowed_artifacts: work
`
	p := newProject(t, orchtest.Files{"orch.yaml": fmt.Sprintf(plan, hold, script)})
	p.Commit("Add a secret", orchtest.Files{"secret": "oops\n"})
	orch := p.start(nil, "phase", "run")
	p.awaitSign("started")
	return p, orch
}

func TestATargetThatChangesDuringTheRun(t *testing.T) {
	t.Parallel()
	const work = "echo work >work"
	add := func(name string) string {
		return fmt.Sprintf("echo mine >%s; git add .; git commit -qm 'Add %[1]s'", name)
	}
	for _, c := range []struct {
		name, meanwhile, worker string
		exit                    int
		says, files             string
	}{
		{"gains a commit", add("later"), work, 0, "Add later", "later orch.yaml secret work"},
		{"gains one that conflicts", add("work"), work, exitRefused, "conflict", "orch.yaml secret work"},
		{"gains one that breaks the work", add("poison"), work, exitRefused, "validat", "orch.yaml poison secret"},
		{"gains one that the worker looks at", add("later"), "git checkout -q --detach main; git checkout -q -; " + work, 0, "Add later", "later orch.yaml secret work"},
		{"is amended", "git mv secret public; git commit -q --amend -m Public", work, 0, "rewritten", "orch.yaml public work"},
		{"is reset", "git reset -q --hard HEAD~", work, 0, "rewritten", "orch.yaml work"},
		{"is no longer checked out", "git switch -qc other", work, 0, "main", "orch.yaml secret work"},
		{
			"is moved by the worker", "true",
			"echo x >poison; git add .; git commit -qm Mine; env -u GIT_CONFIG_PARAMETERS git update-ref refs/heads/main HEAD; rm poison; " + work,
			exitRefused, "passed no gate", "orch.yaml poison secret",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p, orch := heldRun(t, c.worker)
			p.sh(c.meanwhile)
			tip := p.Git("rev-parse", "main")
			p.letGo()
			wantContains(t, orch.exits(c.exit), c.says)
			wantEqual(t, "files", p.sh("echo $(git ls-tree --name-only main)"), c.files)
			p.Git("merge-base", "--is-ancestor", tip, "main")
			if c.exit == 0 {
				wantContains(t, p.sign("validated"), p.tree())
				wantEqual(t, "commits that landed", p.Git("log", "--no-merges", "--format=%s", tip+"..main"), "work")
			}
		})
	}
}

func TestATargetThatIsDeletedDuringTheRun(t *testing.T) {
	t.Parallel()
	p, orch := heldRun(t, "echo work >work")
	p.Git("branch", "--move", "trunk")
	p.letGo()
	wantContains(t, orch.exits(exitUsage), "the target branch main is gone", "git branch main")
	p.sh("git switch -qc main; orch phase run; test -f work")
}

func TestALandingThatFailedIsJudgedAgain(t *testing.T) {
	t.Parallel()
	p, orch := heldRun(t, "echo work >work")
	p.sh(`printf '#!/bin/sh\n! grep -q refs/heads/main\n' >.git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction`)
	p.letGo()
	wantContains(t, orch.exits(exitUsage), "hook")
	p.sh(`rm .git/hooks/reference-transaction; sed 's/^validate: .*/validate: test ! -e work/' orch.yaml >~/plan; cp ~/plan orch.yaml`)
	p.shExits(exitRefused, "orch land")
	p.sh("test ! -e work")
}

func TestALandingThatGitHasForgotten(t *testing.T) {
	t.Parallel()
	p, orch := heldRun(t, "echo work >work")
	p.letGo()
	orch.exits(0)
	p.sh("orch clean; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
	wantContains(t, p.says(0, "status"), "main no longer holds")
	wantContains(t, p.says(exitUsage, "undo"), "main no longer holds")
	p.sh("echo '  - {id: more, run: echo >more, allowed_artifacts: more}' >>orch.yaml; orch phase run; test -f more; test -f work")
	p.sh("orch undo; test ! -e more; test ! -e work")
}

func TestASecondProcessIsToldWhoHoldsTheRun(t *testing.T) {
	t.Parallel()
	p, orch := heldRun(t, "echo work >work")
	for _, args := range [][]string{{"phase", "run"}, {"phase", "run", "--fresh"}, {"land"}} {
		wantContains(t, p.says(exitUsage, args...), fmt.Sprint("held by process ", orch.Process.Pid))
	}
	wantContains(t, p.says(0, "clean", "--force"), "it is going on")
	p.letGo()
	orch.exits(0)
	wantEqual(t, "attempts", p.status().Workers[0].Attempts, 1)
}

// Each of the runs passes alone, and the last two fail together.
func TestRunsSideBySide(t *testing.T) {
	t.Parallel()
	const plan = `
validate: git rev-parse HEAD^{tree} >>~/validated; test ! -e b || test ! -e c
workers: [{id: work, run: 'echo $ORCH_PORT >~/%[1]s; %[2]s; echo >%[1]s', allowed_artifacts: %[1]s}]
`
	names, files := []string{"a", "b", "c"}, orchtest.Files{}
	for _, name := range names {
		files[name+".yaml"] = fmt.Sprintf(plan, name, hold)
	}
	p := newProject(t, files)
	var orchs []*background
	for _, name := range names {
		orchs = append(orchs, p.start(nil, "phase", "run", "-f", name+".yaml"))
	}
	ports := map[string]bool{}
	for _, name := range names {
		p.awaitSign(name)
		ports[p.sign(name)] = true
	}
	wantEqual(t, "different ports", len(ports), 3)
	wantContains(t, p.says(exitUsage, "abort"), "3 runs", "--run")

	p.letGo()
	orchs[0].exits(0)
	<-orchs[1].done
	if orchs[1].ProcessState.Success() {
		orchs[2].exits(exitRefused)
		p.sh("test -e a; test -e b; test ! -e c")
	} else {
		orchs[1].exits(exitRefused)
		orchs[2].exits(0)
		p.sh("test -e a; test ! -e b; test -e c")
	}
	wantContains(t, p.sign("validated"), p.tree())
	wantEqual(t, "status", p.Git("status", "--porcelain"), "")
}
