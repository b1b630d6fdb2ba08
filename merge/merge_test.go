package merge_test

import (
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// diverge makes main and work from one start, which the tag start marks.
func diverge(t *testing.T, start files, onMain, onWork string) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, start)
	sh(t, r, "git tag start; git switch -qc work\n"+onWork+"\nsave; git switch -q main\n"+onMain+"\nsave Main")
	return r
}

func mergeWork(t *testing.T, r *orchtest.Repo, opts merge.Options) merge.Result {
	t.Helper()
	opts.Onto, opts.Commit = "main", "work"
	result, err := open(t, r.Dir).Merge(t.Context(), opts)
	must(t, err)
	return result
}

func TestMergeAndSquash(t *testing.T) {
	t.Parallel()
	r := diverge(t, nil, "echo >a", "echo >b; export GIT_AUTHOR_NAME=Writer GIT_AUTHOR_DATE='@86400 +0100'")
	main, work := r.Git("rev-parse", "main"), r.Git("rev-parse", "work")
	show := func(result merge.Result) string {
		equal(t, "files", r.Git("ls-tree", "--name-only", result.Commit), "a\nb")
		return r.Git("log", "-1", "--format=%P|%an|%s", result.Commit)
	}
	merged, squashed := mergeWork(t, r, merge.Options{Message: "Join"}), mergeWork(t, r, merge.Options{Squash: true})
	equal(t, "merge", show(merged), main+" "+work+"|Test|Join")
	equal(t, "squash", show(squashed), main+"|Writer|Work")
	equal(t, "date", r.Git("log", "-1", "--format=%ad", "--date=raw", squashed.Commit), "86400 +0100")
	equal(t, "main", r.Git("rev-parse", "main"), main)

	r.Git("reset", "--hard", squashed.Commit)
	equal(t, "second squash", mergeWork(t, r, merge.Options{Squash: true}).Commit, squashed.Commit)
	sh(t, r, "git reset -q --hard "+merged.Commit+"; rm b; save")
	for _, base := range []string{"", "start"} {
		equal(t, "second merge", mergeWork(t, r, merge.Options{Base: base}).Commit, r.Git("rev-parse", "main"))
	}
}

func TestExplicitBase(t *testing.T) {
	t.Parallel()
	// Main holds a squash of the dependency, on which work builds.
	r := diverge(t, files{"a": "0\n"}, "echo 1 >a", "echo 1 >a; save; echo 2 >a")
	equal(t, "conflicts without it", len(mergeWork(t, r, merge.Options{}).Conflicts), 1)
	equal(t, "a", r.Git("show", mergeWork(t, r, merge.Options{Base: "work~", Squash: true}).Commit+":a"), "2")
}

func TestConflicts(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ path, kind, onMain, onWork string }{
		{"old/a", "content", "echo 1 >old/a", "echo 2 >old/a"},
		{"n\nl", "add/add", "echo 1 >'n\nl'", "echo 2 >'n\nl'"},
		{"old/a", "modify/delete", "rm old/a", "echo 2 >old/a"},
		{"old/a", "binary", `printf '\0a' >old/a`, `printf '\0b' >old/a`},
		{"new/added", "directory rename suggested", "git mv old new", "echo >old/added"},
	} {
		t.Run(test.kind, func(t *testing.T) {
			t.Parallel()
			r := diverge(t, files{"old/a": "a\n", "old/b": "b\n"}, test.onMain, test.onWork)
			sh(t, r, `git config merge.directoryRenames true; git config merge.default union
				echo '* merge=union' | tee .gitattributes >../attributes; git config core.attributesFile "$PWD/../attributes"
				git switch -qc other; save; git config attr.tree other`)
			result := mergeWork(t, r, merge.Options{})
			equal(t, "conflicts", result.Conflicts, []merge.Conflict{{Path: test.path, Kind: test.kind}})
			equal(t, "commit", result.Commit, "")
			if test.kind == "content" && !strings.Contains(r.Git("show", result.Tree+":old/a"), "<<<<<<<") {
				t.Error("the tree holds no markers")
			}
		})
	}
}

func TestAttributesAndDriversComeFromTheBase(t *testing.T) {
	t.Parallel()
	r := diverge(t, files{
		"docs/.gitattributes": "log merge=union\nown merge=own\n", "docs/log": "0\n", "docs/own": "0\n",
		"tools/driver": `echo driven >"$1"`,
	}, "echo 1 | tee -a docs/log >docs/own; git rm -qr docs/.gitattributes tools", "echo 2 | tee -a docs/log >docs/own")
	r.Git("config", "merge.own.driver", "sh tools/driver %A")
	tree := mergeWork(t, r, merge.Options{AttributesFrom: "start"}).Tree
	equal(t, "merged", r.Git("show", tree+":docs/log", tree+":docs/own"), "0\n1\n2\ndriven")
	equal(t, "conflicts with main's attributes", len(mergeWork(t, r, merge.Options{}).Conflicts), 2)
}

func TestScopeAppliesToWhatTheMergeChanges(t *testing.T) {
	t.Parallel()
	r := diverge(t, files{"src/a": strings.Repeat("line\n", 20)}, "mkdir ci; git mv src/a ci/a; echo >src/B", "echo more >>src/a; echo >src/b")
	r.Git("config", "merge.renames", "false")
	equal(t, "the branch itself", describe(inspect(t, r.Dir, "main", "work").Violations), "")
	result := mergeWork(t, r, merge.Options{Scope: &srcOnly})
	equal(t, "violations", describe(result.Violations), "ci/a forbidden ci/; src/b case_collision")
	equal(t, "commit", result.Commit, "")
	equal(t, "a resolution", mergeWork(t, r, merge.Options{Scope: &srcOnly, Tree: result.Tree}), result)
}

func TestMergeIsSignedOrFails(t *testing.T) {
	t.Parallel()
	r := diverge(t, nil, "echo >a", "echo >b")
	sh(t, r, "git config commit.gpgSign true; git config gpg.program false")
	_, err := open(t, r.Dir).Merge(t.Context(), merge.Options{Onto: "main", Commit: "work"})
	failsWith(t, err, "sign")
}
