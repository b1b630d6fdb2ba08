package guard_test

import (
	"strings"
	"testing"
)

func TestEverydayWorkPassesInSilence(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"commits":                          "echo >ci/job; save; git commit -q --amend -m Other; git revert HEAD; git reset -q --hard HEAD~; git gc -q",
		"a branch with no scope":           "branch human ci/job; git merge human; git push",
		"one from which an agent was cut":  "branch human ci/job; git branch agent/idle human; git switch -q human; branch agent/busy src/b; git switch -q main; git merge $(git rev-parse human)",
		"one that went on after that":      "git switch -qc human; echo >ci/job; save; git switch -qc agent/idle; git switch -q human; save; git switch -q main; git merge --no-ff human; git push",
		"a pick from it":                   "branch human ci/job; git switch -q human; branch agent/busy src/b; git switch -q main; save; git cherry-pick human",
		"own commits beneath an agent's":   "echo >ci/job; save; branch agent/next src/b; git merge agent/next; git push",
		"and beneath a merge commit":       "echo >ci/job; save; branch agent/next src/b; save; git merge agent/next; git reflog expire --expire=now --all; git push",
		"an idle agent at an unpushed tip": "branch human ci/job; git merge human; git branch -d human; git switch -qc agent/idle; git switch -q main; git push",
		"an idle agent ahead of main":      "echo >ci/job; save; git push -q; git reset -q --hard HEAD~; git branch agent/idle origin/main; git pull",
		"an agent that has merged main":    "echo >ci/job; save; git switch -q agent/good; git merge main; git switch -q main; git merge agent/good; git push",
		"own edits in a merge":             conflicting + "git merge agent/good || echo >ci/job; git commit -am Join; git push",
		"the clean part of a squash":       "git merge --squash agent/bad; git checkout main ci; git commit -m Part",
		"moves of other branches":          "git switch -qc other; git merge agent/bad; git push origin other agent/bad; git fetch",
		"a person's leave":                 "ORCH_GUARD=off git merge agent/bad; ORCH_GUARD=off git push",
		"a run and its landing":            "echo 'workers: [{id: a, run: echo >src/x, allowed_artifacts: src/}, {id: b, run: echo >b, allowed_artifacts: b, depends_on: a}]' | orch phase run -f -; git push",
		"a run merged by hand":             "echo 'workers: [{id: a, run: echo >src/x, allowed_artifacts: src/}, {id: b, run: echo >b, allowed_artifacts: b, depends_on: a}]' | orch phase run --no-land -f -; git merge --squash $(git branch --list 'orch/*/b'); git commit -m Both",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.passes(withOrigin + "orch hook install;" + script)
		})
	}
}

func TestWhatARefusalLeavesCannotBeCommitted(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"merge":       "git merge --no-ff agent/bad",
		"squash":      "git merge --squash agent/bad; git commit -m Squash",
		"cherry-pick": "save; git cherry-pick agent/bad",
		"reset":       "git reset --hard agent/bad",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.isRefused("orch hook install;" + script)
			if name == "squash" || name == "reset" { // git itself refuses to amend the others
				u.isRefused("git commit --amend -m Anyway", "ci/job")
			}
			u.followAdvice(u.isRefused("git commit --no-verify -m Anyway", "ci/job"))
			u.wantSame("status", u.sh("git status --porcelain"), "")
			u.passes("echo mine >ci/job; save")
		})
	}
}

func TestAdviceKeepsWorkThatWasStagedWithTheBranch(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, status string }{
		"before a squash":  {"git add -A; git merge --squash agent/bad; git commit -m Squash", "A  \"my file\"\nM  notes"},
		"after a conflict": {"echo mine >src/a; git commit -m Mine src; git merge agent/bad || save", " M notes\n?? \"my file\""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.followAdvice(u.isRefused("orch hook install; echo mine | tee notes >'my file';" + test.script))
			u.wantSame("work", u.sh("git status --porcelain; cat notes 'my file'"), test.status+"\nmine\nmine")
		})
	}
}

func TestARenameCannotCarryAnEditOutOfScope(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("seq 50 >src/long; save; git switch -qc agent/edit; echo 51 >>src/long; save; git switch -q main; git mv src/long ci/long; save; orch hook install")
	for _, script := range []string{"git merge agent/edit", "git merge --squash agent/edit; git commit -m Squash", "git cherry-pick agent/edit"} {
		u.followAdvice(u.isRefused(script, "ci/long"))
	}
}

func TestABranchCannotChangeTheRulesThatJudgeIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("orch hook install; git switch -q agent/bad; echo 'guard: {protect: other}' >.orch/config.yaml; save; git switch -q main")
	for range 2 {
		u.isRefused("git merge agent/bad", ".orch/config.yaml", "ci/job")
	}
}

func TestPushLooksAgainAtWhatWasLetThrough(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.isRefused(withOrigin+"git merge agent/bad; save; orch hook install; git push", "ci/job")
}

func TestPushPassesWhatOrchLandedAndNothingElse(t *testing.T) {
	t.Parallel()
	const run = `run() { echo "workers: [{id: a, run: echo >$1, allowed_artifacts: $1}]" >orch.yaml; save; orch phase run $2; };`
	for name, test := range map[string]struct{ script, refused string }{
		"a scope that has changed since": {script: run + "run one; run two"},
		"the flags of a merge":           {script: "branch agent/wide notes; orch merge agent/wide --allow notes"},
		"a commit beneath the landing":   {"git merge agent/bad;" + run + "run one", "ci/job"},
		"a commit after the landing": {
			"branch agent/wide notes; orch merge agent/wide --allow notes; git switch -q agent/wide; echo >notes; save; git switch -q main; git merge agent/wide", "notes",
		},
		"a task commit that only passed": {run + "run one --no-land; git tag passed $(git branch --list 'orch/*/a'); run two; git merge passed", "one"},
		"a landing that was undone":      {"branch agent/wide notes; orch merge agent/wide --allow notes; orch undo; git merge agent/wide", "notes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(withOrigin + test.script + "; orch hook install")
			if test.refused == "" {
				u.passes("git push")
			} else {
				u.isRefused("git push", "  "+test.refused+" ")
			}
		})
	}
}

func TestWhatIsUpstreamPassesWithAWarning(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(withOrigin + "git push -q origin agent/bad:main; orch hook install")
	u.wantWords(u.sh("git pull"), "orch: warning", "ci/job")
	u.wantSame("main", u.sh("git rev-parse main"), u.sh("git rev-parse agent/bad"))
}

func TestProtectionFollowsTheRulesAndTheRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.passes("orch hook install; git branch release/old; git switch -qc topic; git branch release/free agent/bad; git branch -D release/free")
	u.sh("echo 'workers: [{id: a, run: echo >x, allowed_artifacts: x}]' | orch phase run -f -")
	u.followAdvice(u.isRefused("git merge agent/bad", "move topic"))

	u.sh(`git switch -q main; echo '  protect: [main, "release/*"]' >>.orch/config.yaml; ORCH_GUARD=off save`)
	u.isRefused("git branch -f release/old agent/bad", "move release/old")
	u.isRefused("git branch release/new agent/bad", "move release/new")
	u.passes("git branch -f release/old main; git branch -f topic agent/bad")
}

func TestOrchStartsOnlyForProtectedBranches(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(withOrigin + `orch hook install
		printf '#!/bin/sh\necho started >>"%s/../starts"\n' "$PWD" >../spy; chmod +x ../spy; : >../starts
		for h in reference-transaction pre-push; do sed "s|^orch=.*|orch='$PWD/../spy'|" .git/hooks/$h >../hook; cat ../hook >.git/hooks/$h; done`)
	u.sh(`git switch -qc other; echo >x; save; git merge agent/bad; git tag v1; git push origin other v1; git fetch; git switch -q main
		echo >notes; git stash; git reset --hard; git gc -q; git worktree add ../linked agent/good; git branch -D other`)
	u.wantSame("starts", u.sh("cat ../starts"), "")
	u.wantSame("starts for a commit on main", u.sh("save; cat ../starts"), "started")
}

func TestAnEarlierHookNeedNotReadItsInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(`printf '#!/bin/sh\n' >.git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction; orch hook install`)
	// More than a pipe holds, and with SIGPIPE ignored as git has it around hooks.
	u.wantSame("complaints", u.sh(`trap '' PIPE; yes '0 0 refs/tags/a-tag' 2>/dev/null | head -n 8000 | .git/hooks/reference-transaction prepared`), "")
}

func TestHooksNeedNoOrchOnPath(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const gui = `PATH=$(dirname "$(readlink "$(command -v git)")"):/usr/bin:/bin;`
	u.sh(`mkdir "../it's"; cp "$(command -v orch)" "../it's/"; "../it's/orch" hook install; mv "$PWD" ../moved`)
	u = u.in("../moved")
	u.isRefused(gui+"git merge agent/bad", "ci/job")

	u.sh(`rm "../it's/orch"`)
	before := u.checkout()
	for _, merge := range []string{"git merge agent/good", "git merge --no-ff agent/good"} {
		u.followAdvice(u.isRefused(gui+merge, "neither at", "ORCH_GUARD=off"))
		u.wantSame("the checkout", u.checkout(), before)
	}
	u.passes(gui + "save; ORCH_GUARD=off git merge agent/good")
}

func TestBrokenRulesRefuseMergesButNotTheirRepair(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.passes("orch hook install; echo 'gaurd: {}' >.orch/config.yaml; save")
	u.followAdvice(u.isRefused("git merge agent/good", "config.yaml:1", "ORCH_GUARD=off"))
	u.wantWords(u.sh("orch hook status"), "every merge is refused")
	u.passes("git revert HEAD; git merge agent/good")
}

func TestServerHoldsGuardedBranchesToTheirScope(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.passes("git init -q --bare ../origin; (cd ../origin; orch hook install --server); git remote add origin ../origin; git push origin main")
	if refusal := u.isRefused("git push origin agent/bad", "ci/job"); strings.Contains(refusal, "ORCH_GUARD") {
		t.Errorf("a server offers a way round itself:\n%s", refusal)
	}
	u.passes("git push origin agent/good agent/bad:human; echo >ci/job; save; branch agent/next src/b; git push origin main agent/next :agent/good")
	u.wantSame("branches", u.sh("git -C ../origin branch --format='%(refname:short)'"), "agent/next\nhuman\nmain")
}

func TestOtherKindsOfRepository(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"SHA-256":                    "git init -q --object-format=sha256 ../other; git fast-export --all | git -C ../other fast-import --quiet; git -C ../other reset -q --hard",
		"reftable, where git has it": "git clone -q --ref-format=reftable . ../other || git clone -q . ../other",
		"beside a bare one":          "git clone -q --bare . ../.bare; git -C ../.bare worktree add -q ../other main",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(script)
			u = u.in("../other")
			u.sh("orch hook install; echo mine >notes")
			const bad = " $(git for-each-ref --count=1 --format='%(refname)' '**/bad')"
			before := u.checkout()
			for _, route := range []string{"git merge", "git merge --no-ff", "git cherry-pick", "git merge --autostash"} {
				u.followAdvice(u.isRefused("export GIT_COMMITTER_NAME=Other;"+route+bad, "ci/job"))
				u.wantSame("the checkout after "+route, u.checkout(), before)
			}
		})
	}
}

func TestThePlanCountsByWhatItMeansNotHowItIsSpelt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ plan, refusal string }{
		"an escaped key":                 {`{"workers": [{"id": "a", "\u0062ranch": "human", "allowed_artifacts": "src/"}]}`, "notes"},
		"a misspelt key":                 {`workers: [{id: a, brnach: human, allowed_artifacts: src/}]`, "orch.yaml:1"},
		"a foreach that matches nothing": {plan: `workers: [{id: a, goal: "Rename this branch: soon", foreach: gone/*, allowed_artifacts: src/}]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.Commit("Plan", map[string]string{"orch.yaml": test.plan})
			u.sh("branch human notes; orch hook install")
			if test.refusal == "" {
				u.passes("git merge human")
			} else {
				u.isRefused("git merge human", test.refusal)
			}
		})
	}
}

func TestARefusalNamesTheIgnoredFilesThatGitReplaced(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("orch hook install; branch agent/more ci/job local.txt; echo local.txt >.git/info/exclude")
	for _, command := range []string{"git merge agent/more", "git merge --no-ff agent/more"} {
		u.followAdvice(u.isRefused("echo mine >local.txt;"+command, "Git ignores local.txt"))
	}
	if refusal := u.isRefused("git merge agent/bad"); strings.Contains(refusal, "Git ignores") {
		t.Errorf("no ignored file was touched:\n%s", refusal)
	}
}
