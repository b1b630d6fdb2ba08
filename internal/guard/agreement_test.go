package guard_test

import "testing"

// However a commit is named, the hooks, orch check and orch merge say the same.
func TestEverySpellingIsRefusedAlike(t *testing.T) {
	t.Parallel()
	const onTop = "git switch -qc mine agent/bad; echo >own; save; git switch -q main;"
	for name, script := range map[string]string{
		"an id":                "rev=$(git rev-parse agent/bad)",
		"a tag":                "git tag -am Tag v1 agent/bad; rev=v1",
		"an ancestor":          "git switch -q agent/bad; save; git switch -q main; rev=agent/bad~1",
		"a remote's commit":    "git update-ref refs/remotes/fork/agent/bad agent/bad; git branch -D agent/bad; rev=$(git rev-parse fork/agent/bad)",
		"what was fetched":     "git clone -q --bare . ../fork; git branch -D agent/bad; git fetch -q ../fork agent/bad; rev=FETCH_HEAD",
		"another name":         "git branch mine agent/bad; rev=mine",
		"a branch cut from it": onTop + "rev=mine",
		"a branch cut from it before it moved on":    onTop + "git switch -q agent/bad; save; git switch -q main; rev=mine",
		"a branch cut from it before it was amended": "git switch -q agent/bad; git switch -qc mine; save; git switch -q agent/bad; git commit -q --amend -m Other; git switch -q main; rev=mine",
		"a branch cut from it before it was deleted": onTop + "git branch -D agent/bad; rev=mine",
		"a branch cut from a remote's that moved on": withOrigin + `git branch -D agent/bad; git switch -qc mine origin/agent/bad; save; git switch -q --detach origin/agent/bad
			save Later; git push -q origin HEAD:agent/bad; git switch -q main; rev=mine`,
		"a branch cut from HEAD before it was deleted": "git switch -q agent/bad; git switch -qc mine; save; git switch -q main; git branch -D agent/bad; rev=mine",
		"a new name":                     "git branch -m agent/bad mine; rev=mine",
		"two new names, and work on top": "git branch -m agent/bad ours; git branch -m ours mine; git switch -q mine; save; git switch -q main; rev=mine",
		"a task commit":                  withTasks + "rev=bad",
		"a branch whose own scope allows it": `sed -i.old 's/ci\/\]/]/' .orch/config.yaml; echo '    - {match: mine}' >>.orch/config.yaml; save;` +
			onTop + "rev=mine",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			rev := u.sh("{ " + script + "; } >/dev/null 2>&1; echo $rev")
			for _, command := range []string{"orch check ", "orch merge "} {
				u.wantWords(u.sh(command+rev+" || echo exit $?"), "ci/job", "exit 1")
			}
			u.isRefused("orch hook install; git merge "+rev, "ci/job")
		})
	}
}

func TestOnlyAGuardedBranchsOwnCommitsAreHeldToItsScope(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"work on top of it":         "git switch -q agent/good; branch mine notes; git switch -q main; orch check mine; orch merge mine",
		"work it was cut from":      "branch mine notes; git branch agent/idle mine; orch check mine~0; orch merge mine~0",
		"work on top of a new name": "git branch -m agent/good mine; git switch -q mine; echo >notes; save; git switch -q main; orch check mine; orch merge mine",
		"work it was cut from, and has added to": `branch mine notes; git switch -q mine; git switch -qc agent/next; echo >src/b; save
			git switch -q mine; save; git switch -q main; orch check mine; orch merge mine`,
		"work that a renamed branch was cut from": "branch mine notes; git branch agent/idle mine; git branch -m agent/idle idle; orch check mine; orch merge mine",
		"work that is upstream":                   withOrigin + "branch mine notes; git push -q origin agent/bad:main; git switch -q mine; git merge origin/main; git switch -q main; orch check mine --base main --as mine",
		"a stack of three": `echo '    - {match: doc, allowed_artifacts: notes}' >>.orch/config.yaml; save
			git switch -q agent/good; branch doc notes; git switch -q doc; branch mine todo; git switch -q main; orch merge agent/good doc mine`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newUser(t).sh(script)
		})
	}
}

func TestCheckAnswersAsMergeDoes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, path string }{
		"forbidden by the config": {"branch mine ci/job", "ci/job"},
		"forbidden by the plan":   {"git rm -qr .orch; echo 'forbidden_artifacts: [todo]' >orch.yaml; save; branch mine todo", "todo"},
		"orch's own settings":     {"branch mine .orch/more", ".orch/more"},
		"carried by a rename":     {"seq 50 >notes; save; git switch -qc mine; echo 51 >>notes; save; git switch -q main; git mv notes ci/notes; save", "ci/notes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(test.script)
			for _, command := range []string{"orch check mine", "orch merge mine"} {
				u.wantWords(u.sh(command+" || echo exit $?"), test.path, "exit 1")
			}
			u.passes("orch check mine --as mine; orch hook install; git merge mine")
		})
	}
}

func TestCheckComparesWithTheConfiguredTarget(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh("echo 'target: develop' >>.orch/config.yaml; save; branch develop ci/job; git switch -q develop; branch agent/next src/b")
	u.wantWords(u.sh("orch check agent/next"), "1 file changed against develop")
}
