package e2e_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/modeltest"
	"github.com/orch/orch/internal/test/orchtest"
)

// newToolProject is a project with real programs, in the default sandbox.
func newToolProject(t *testing.T, files orchtest.Files, programs ...string) *project {
	t.Helper()
	p := newPlainProject(t, files)
	for _, program := range append(programs, "bwrap") {
		modeltest.Install(t, p.Repo, program)
	}
	return p
}

// lint is a hook's command. It says whose file it has seen, takes trailing spaces
// out of it, and then refuses, as a formatter's hook does.
const lint = `for file in $(git diff --cached --name-only); do
	echo "$file" >>"$OUT/linted"
	if grep -q ' $' "$file"; then sed -i.old 's/ *$//' "$file"; rm "$file.old"; exit 1; fi
done
`

func TestHookManagersServeEveryCommit(t *testing.T) {
	t.Parallel()
	for _, manager := range []struct {
		program, install string
		files            orchtest.Files
	}{
		{"husky8", "husky8 install", orchtest.Files{".husky/pre-commit": "#!/bin/sh\n. \"$(dirname -- \"$0\")/_/husky.sh\"\nsh lint\n"}},
		{"husky", "husky", orchtest.Files{".husky/pre-commit": "sh lint\n"}},
		{"lefthook", "lefthook install", orchtest.Files{"lefthook.yml": "pre-commit: {commands: {lint: {run: sh lint}}}\n"}},
		{"pre-commit", "pre-commit install", orchtest.Files{
			".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{id: lint, name: lint, language: system, entry: sh lint, pass_filenames: false}]}]\n",
		}},
	} {
		t.Run(manager.program, func(t *testing.T) {
			t.Parallel()
			manager.files["lint"] = lint
			p := newToolProject(t, manager.files, "node", manager.program)
			const settings = "cat .git/config; ls -A .git/hooks .husky 2>&1 || true"
			p.sh("mkdir -p .git/hooks .git/info; if test -d .husky; then chmod +x .husky/*; git commit -qam Executable; fi")
			// The worker commits one file itself, and leaves the other to orch.
			run := func(id, settingsOfPlan string) {
				before := p.sh(settings)
				p.Write(orchtest.Files{"orch.yaml": "goal: " + id + "\n" + settingsOfPlan + "\nworkers:\n" +
					"- {id: " + id + ", allowed_artifacts: [own, left], run: 'echo " + id + " >own; git add own; git commit -qm Own && cp $OUT/linted $OUT/own && echo \"" + id + " \" >left'}\n"})
				p.sh("rm -f $OUT/*; orch phase run")
				wantEqual(t, "linted for the worker's own commit", p.sh("cat $OUT/own"), "own")
				wantEqual(t, "the file that the hook fixed", p.Read("left"), id+"\n")
				wantEqual(t, "the user's settings", p.sh(settings), before)
			}
			bySetup := "worktrees: {setup: " + manager.install + "}"
			run("by-setup", bySetup)
			run("unconfined", bySetup+"\nsandbox: off")
			p.sh(manager.install)
			run("by-user", "")
		})
	}
}

func TestCommitlintAcceptsAllThatLands(t *testing.T) {
	t.Parallel()
	p := newToolProject(t, orchtest.Files{
		".commitlintrc.json": `{"extends": ["@commitlint/config-conventional"], "rules": {"signed-off-by": [2, "always", "Signed-off-by:"]}}`,
		"agent": `cat >"$OUT/prompt"
if grep -q signed-off-by "$OUT/prompt"; then
	who=$(sed -n 's/^The commit is made by //p' "$OUT/prompt")
	printf '{"type": "ready", "commit_message": "feat: add @scope/a\\n\\nSigned-off-by: %s"}\n' "$who"
else
	echo a >>a
	echo '{"type": "ready", "limitations": [{"reason": "` + strings.Repeat("no database ", 20) + `"}]}'
fi`,
		"orch.yaml": `
merge: {output_artifacts: REPORT.md}
agent: mine
agents: {mine: {command: sh agent}}
workers: [{id: a, goal: Add a, allowed_artifacts: a, review: none, max_attempts: 1}]
`}, "node", "commitlint")
	p.Env = append(p.Env, "NODE_PATH="+p.sh(`dirname "$(dirname "$(dirname "$(readlink -f ~/bin/commitlint)")")"`))
	p.WriteScript(".git/hooks/commit-msg", `exec commitlint --edit "$1"`)
	p.sh("git commit -qs --amend -m 'chore: start'; git tag start; orch phase run")
	wantEqual(t, "the work, done once", p.Read("a"), "a\n")
	wantEqual(t, "the subject", p.Git("log", "-1", "--no-merges", "--format=%s", "--", "a"), "feat: add @scope/a")
	p.sh("orch undo; commitlint --from start")
}

func TestGitCryptKeepsPlainTextOutOfTheRepository(t *testing.T) {
	t.Parallel()
	p := newToolProject(t, orchtest.Files{"README": ""}, "git-crypt")
	p.sh(`git-crypt init; git-crypt export-key ../key; echo '*.secret filter=git-crypt diff=git-crypt' >.gitattributes
		echo PLAIN-1 >a.secret; git add .; git commit -qm Secret; echo orch.yaml >>.git/info/exclude`)
	plan := func(id, run string) {
		p.Write(orchtest.Files{"orch.yaml": "goal: " + id + "\nvalidate: grep -q PLAIN a.secret\n" +
			"workers: [{id: " + id + ", allowed_artifacts: ['*.secret', .gitattributes], max_attempts: 1, run: '" + run + "'}]\n"})
	}
	plan("edit", "echo PLAIN-2 >>a.secret; git commit -qam Own; cp a.secret b.secret")
	p.sh("orch phase run")
	wantEqual(t, "the new file", p.Read("b.secret"), "PLAIN-1\nPLAIN-2\n")

	plan("unmark", "echo PLAIN-3 >>a.secret; : >.gitattributes")
	wantContains(t, p.says(exitRefused, "phase", "run"), "git-crypt should encrypt")
	plan("move", "git mv a.secret a.txt")
	wantContains(t, p.says(exitRefused, "phase", "run"), "git-crypt should encrypt")
	plan("wrong", "echo PLAIN-4 >c.secret; false")
	p.says(exitRefused, "phase", "run")
	wantEqual(t, "opened", p.sh(`cat "$(orch open wrong)/c.secret"`), "PLAIN-4")

	wantEqual(t, "plain text among the objects", p.sh("git cat-file --batch-all-objects --batch | grep -ac PLAIN- || true"), "0")

	// Someone without the key can do all but write to the encrypted files.
	p.sh("git-crypt lock")
	locked := func(id, run string) {
		p.Write(orchtest.Files{"orch.yaml": "goal: " + id + "\nworkers: [{id: " + id + ", allowed_artifacts: '**', run: '" + run + "'}]\n"})
	}
	locked("keyless", "echo read >README; touch a.secret; mv b.secret moved.secret")
	p.sh("orch phase run")
	wantEqual(t, "the work without the key", p.Read("README"), "read\n")
	locked("locked", "test -e tried || { touch tried; echo PLAIN-5 | tee a.secret >d.secret; git add .; git commit -m Own; }")
	wantContains(t, p.says(exitRefused, "phase", "run"), "git-crypt unlock")
	p.sh("orch phase run || true")
	wantEqual(t, "plain text on the branches", p.sh("git log --branches -p --text | grep -ac PLAIN- || true"), "0")
}
