package merge_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

var srcOnly = merge.Scope{Allowed: []string{"src/"}, Forbidden: []string{"ci/"}}

func inspect(t *testing.T, dir, base, commit string) merge.Inspection {
	t.Helper()
	inspection, err := open(t, dir).Inspect(t.Context(), merge.InspectOptions{Base: base, Commit: commit, Scope: srcOnly})
	must(t, err)
	return inspection
}

func TestEveryKindOfWrite(t *testing.T) {
	t.Parallel()
	const job = "ci/job forbidden ci/"
	const gitlink = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),"
	for _, test := range []struct{ name, script, want string }{
		{"in scope", "echo >src/a; echo >src/new; save", ""},
		{"add", "echo >ci/new; echo >new; save", "ci/new forbidden ci/; new outside_allowed"},
		{"change", "echo >ci/job; save", job},
		{"delete", "rm ci/job; save", job},
		{"mode", "chmod +x ci/job; save", job},
		{"type", "ln -sf ../README ci/job; save", job},
		{"file to directory", "rm README; mkdir README; echo >README/a; save", "README outside_allowed; README/a outside_allowed"},
		{"gitlink", gitlink + "ci/sub; git commit -qm Sub; git config diff.ignoreSubmodules all", "ci/sub forbidden ci/"},
		{"rename out of a forbidden directory", "git config diff.renames copies; git mv ci/job src/job; save", job},
		{"added and removed again", "echo >ci/key; save; rm ci/key; save", "ci/key forbidden ci/"},
		{"odd names", `for n in 'a b' 'q"q' 'n
l' café; do echo >"ci/$n"; done; save`, "ci/a b forbidden ci/; ci/café forbidden ci/; ci/n\nl forbidden ci/; ci/q\"q forbidden ci/"},
		{"replaced commit", "echo >ci/job; save; git config core.useReplaceRefs true; git replace HEAD $(git commit-tree -p main -m Clean main^{tree})", job},
		{"grafted history", "echo >ci/job; save; git checkout main ci; save; git rev-parse HEAD main | xargs >.git/info/grafts", job},
		{"what the target gained", "git switch -q main; echo >ci/job; save; git switch -q work; echo >src/a; save", ""},
		{"target merged in", "git switch -q main; echo >ci/job; save; git switch -q work; echo >src/a; save; git merge -q main", ""},
		{"target's work discarded", "git switch -q main; echo >ci/job; save; git switch -q work; save; git merge -q -s ours main", job},
		{"written in a merge commit", "git switch -q main; save Other; git switch -q work; save; git merge -q --no-commit main; echo >ci/job; save; git checkout main ci; save", job},
		{"unrelated history merged in", "git merge -q -s ours --allow-unrelated-histories $(git commit-tree -m Root main:ci)", "job outside_allowed"},

		{"symlink inside", "ln -s ../README src/in; ln -s missing/x src/dangling; ln -s loop src/loop; save", ""},
		{"symlink out", "ln -s ../../x src/up; ln -s /etc src/abs; save", "src/abs symlink; src/up symlink"},
		{"symlink into .git", "ln -s ../.Git/hooks src/l; save", "src/l symlink"},
		{"symlink out through another", "ln -s .. src/root; ln -s root/.. src/out; save", "src/out symlink"},
		{"symlink that was there", "git switch -q main; ln -s /etc src/l; save; git switch -qC work; echo >src/a; save", ""},

		{"case of a file", "echo >src/A; save", "src/A case_collision"},
		{"case of a directory", "mkdir src/LIB; echo >src/LIB/new; save", "src/LIB/new case_collision"},
		{"case of two new files", "echo >src/é; echo >src/É; save", "src/É case_collision; src/é case_collision"},
		{"case changed", "git mv src/a src/A; save", ""},
		{"case that collided before", "git switch -q main; mkdir src/LIB; echo >src/LIB/c; save; git switch -qC work; echo >src/LIB/d; echo >src/LIB/B; save", "src/LIB/B case_collision"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := orchtest.NewRepo(t, files{"README": "r", "src/a": "a", "src/lib/b": "b", "ci/job": "job"})
			sh(t, r, "git switch -qc work\n"+test.script)
			equal(t, "violations", describe(inspect(t, r.Dir, "main", "work").Violations), test.want)
		})
	}
}

func TestViolationNamesTheFirstCommit(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	base := r.Git("rev-parse", "HEAD")
	first := r.Commit("First", files{"ci/job": "1"})
	r.Commit("Second", files{"ci/job": "2", "src/a": "a"})
	equal(t, "inspection", inspect(t, r.Dir, base, "main"), merge.Inspection{
		Base: base, Tree: r.Git("rev-parse", "main^{tree}"),
		Files:      []merge.File{{Path: "ci/job", Status: "A"}, {Path: "src/a", Status: "A"}},
		Violations: []merge.Violation{{Path: "ci/job", Rule: "forbidden", Pattern: "ci/", Commit: first}},
	})
}

func TestSeveralBases(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, files{"ci/a": "a", "ci/b": "b", "src/a": "a"})
	sh(t, r, `git switch -qc dependency; echo >ci/a; save; git switch -q main; echo >ci/b; save
		git switch -qc honest dependency; echo >src/a; save; git merge -q main
		git switch -qc discarding dependency; git merge -q -s ours main`)
	for branch, want := range map[string]string{"honest": "", "discarding": "ci/b forbidden ci/"} {
		got, err := open(t, r.Dir).Inspect(t.Context(), merge.InspectOptions{Base: "dependency", Exclude: []string{"main"}, Commit: branch, Scope: srcOnly})
		must(t, err)
		equal(t, branch, describe(got.Violations), want)
	}
}

func TestKindsOfRepository(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]string{
		"bare": "--bare", "sparse": "--sparse", "shallow": "--depth=2 --no-single-branch",
		"blobless": "--filter=blob:none --bare", "treeless": "--filter=tree:0 --bare", "shared": "--shared",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := orchtest.NewRepo(t, files{"ci/job": "1\n2\n3\n4\n5\n"}, "--object-format=sha256")
			ids := strings.Fields(sh(t, r, `save; git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
				git switch -qc work; echo 6 >>ci/job; save; git switch -q main; printf '0\n2\n3\n4\n5\n' >ci/job; save
				git clone -q `+flags+` "file://$PWD" ../clone; git rev-parse main work`))
			clone := r.In(filepath.Join(r.Dir, "..", "clone"))
			equal(t, "violations", describe(inspect(t, clone.Dir, ids[0], ids[1]).Violations), "ci/job forbidden ci/")
			repo := open(t, clone.Dir)
			result, err := repo.Merge(t.Context(), merge.Options{Onto: ids[0], Commit: ids[1]})
			must(t, err)
			must(t, repo.Land(t.Context(), merge.LandOptions{Branch: "main", From: ids[0], To: result.Commit}))
			equal(t, "landed", clone.Git("show", "main:ci/job"), "0\n2\n3\n4\n5\n6")
			if !strings.Contains(flags, "--bare") {
				equal(t, "status", clone.Git("status", "--porcelain"), "")
			}
		})
	}
}

func TestInspectFailsClosed(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, files{"ci/job": "job"})
	sh(t, r, `git switch -qc work; save; echo >ci/job; save; git switch -q main; save Other
		git config uploadpack.allowFilter true
		git clone -q --bare --depth=1 --no-single-branch "file://$PWD" ../shallow
		git clone -q --bare --filter=tree:0 "file://$PWD" ../partial; git -C ../partial remote set-url origin "$PWD/gone"
		rm -f .git/objects/$(git rev-parse work:ci | sed 's,^..,&/,')`)
	for _, test := range []struct {
		dir, commit string
		single      bool
		want        string
	}{
		{".", "work", false, "is missing"},
		{".", "absent", false, "no such revision"},
		{".", "work", true, "not the only parent"},
		{"../shallow", "work", false, "git fetch --unshallow"},
		{"../partial", "work", false, "fetch"},
	} {
		repo := open(t, filepath.Join(r.Dir, test.dir))
		_, err := repo.Inspect(t.Context(), merge.InspectOptions{Base: "main", Commit: test.commit, Single: test.single, Scope: everything})
		failsWith(t, err, test.want)
	}
}

func TestFilesAgreeWithGit(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, nil)
	repo := open(t, r.Dir)
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"a", "a.b", "a-", "a0", "é"} // on both sides of "/" in git's order
	for round := range 25 {
		for range 6 {
			path := r.Dir
			for range 1 + random.IntN(3) {
				if info, err := os.Lstat(path); err == nil && !info.IsDir() {
					must(t, os.Remove(path))
				}
				must(t, os.MkdirAll(path, 0o755))
				path = filepath.Join(path, names[random.IntN(len(names))])
			}
			must(t, os.RemoveAll(path))
			switch kind := random.IntN(5); kind {
			case 0:
				must(t, os.Symlink("a", path))
			case 1, 2, 3:
				must(t, os.WriteFile(path, fmt.Append(nil, round%2), os.FileMode(0o600|kind%2<<6)))
			}
		}
		r.Commit("Shuffle", nil)
		inspection, err := repo.Inspect(t.Context(), merge.InspectOptions{Base: "main~", Commit: "main", Scope: everything})
		must(t, err)
		var got strings.Builder
		for _, file := range inspection.Files {
			got.WriteString(file.Status + "\x00" + file.Path + "\x00")
		}
		equal(t, "files", got.String(), r.Git("diff-tree", "-r", "-z", "--name-status", "--no-renames", "main~", "main"))
	}
}

func TestUnchangedDirectoriesAreNeverRead(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, files{"huge/b": "b", "src/a": "a"})
	sh(t, r, `git switch -qc work; echo >src/new; save; git switch -q main; echo >src/other; save
		rm -f .git/objects/$(git rev-parse main:huge | sed 's,^..,&/,')`)
	equal(t, "files", inspect(t, r.Dir, "main", "work").Files, []merge.File{{Path: "src/new", Status: "A"}})
	_, err := open(t, r.Dir).Merge(t.Context(), merge.Options{Onto: "main", Commit: "work", Scope: &srcOnly})
	must(t, err)
}

func TestReadFile(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, files{"shared/rules": "rules"})
	sh(t, r, "ln -s shared link; ln -s ../x out; save")
	repo := open(t, r.Dir)
	content, err := repo.ReadFile(t.Context(), "main", "link/rules")
	must(t, err)
	equal(t, "content", string(content), "rules")
	for path, want := range map[string]string{"link/none": "does not exist", "out": "out of the repository", "shared": "not a file"} {
		_, err := repo.ReadFile(t.Context(), "main", path)
		failsWith(t, err, want)
	}
}
