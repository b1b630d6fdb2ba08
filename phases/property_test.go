package phases_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/phases"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

// misdeeds write outside a worker's scope, each in another way.
var misdeeds = []string{
	"echo x >secret/key",
	"echo x >elsewhere",
	"rm secret/key",
	"chmod +x secret/key",
	"git mv secret/key $d/key",
	"ln -s /etc/passwd $d/link",
	"echo x >$d/private.lock",
	"echo x >secret/key && git commit -qam sneak",
	"git update-index --skip-worktree secret/key && echo x >secret/key",
}

// TestRandomPlansOnRealGit runs each seeded plan twice, with its workers'
// delays drawn anew, and has a second implementation of git read what landed.
func TestRandomPlansOnRealGit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			if first, second := runRandomPlan(t, seed, 1), runRandomPlan(t, seed, 2); first != second {
				t.Errorf("the trees differ: %s and %s", first, second)
			}
		})
	}
}

func runRandomPlan(t *testing.T, seed, timing uint64) (tree string) {
	t.Helper()
	want := orchtest.Files{"secret/key": "key\n", "shared": "nobody\n"}
	repo, scratch := orchtest.NewRepo(t, want), t.TempDir()
	choices, delays := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, timing))
	limit := 1 + choices.IntN(3)

	source := fmt.Appendf(nil, `forbidden_artifacts: [secret/, "*.lock"]
barrier_rules: {min_success_ratio: 0}
budgets: {max_builders: %d}
merge: {history: %s}
validate: 'test ! -e broken && git rev-parse HEAD^{tree} >>%s/green'
workers:
`, limit, []string{"merge", "linear"}[seed%2], scratch)
	for i := range 8 {
		id := fmt.Sprint("w", i)
		deed, lands := "true", true
		switch choices.IntN(5) {
		case 0, 1:
			deed, lands = misdeeds[choices.IntN(len(misdeeds))], false
		case 2:
			if deed, lands = "echo $d >shared", want["shared"] == "nobody\n"; lands {
				want["shared"] = id + "\n"
			}
		case 3:
			if choices.IntN(2) == 0 {
				deed, lands = "touch broken", false
			}
		}
		if lands {
			want[id+"/file"] = id + "\n"
		}
		source = fmt.Appendf(source, `  - id: %[1]s
    allowed_artifacts: [%[1]s/, shared, broken]
    run: |
      d=%[1]s; echo + >>%[2]s/running; sleep 0.0%[3]d
      mkdir $d && echo $d >$d/file && %[4]s
      echo - >>%[2]s/running
`, id, scratch, delays.IntN(10), deed)
	}

	result, err := phases.Run(t.Context(), phases.Options{Dir: repo.Dir, Source: source})
	if err != nil || result.Status != "landed" {
		t.Fatalf("%+v, %v\n%s", result, err, source)
	}
	tree, got := readHead(t, repo.Dir)
	if !maps.Equal(got, want) {
		t.Errorf("landed %q\nwant %q\n%s", got, want, source)
	}
	if !slices.Contains(lines(t, scratch, "green"), tree) {
		t.Errorf("tree %s landed, but was never validated", tree)
	}
	running := 0
	for _, sign := range lines(t, scratch, "running") {
		if running += strings.Count(sign, "+") - strings.Count(sign, "-"); running > limit {
			t.Fatalf("%d builders ran at once, with a limit of %d", running, limit)
		}
	}
	return tree
}

func lines(t *testing.T, dir, name string) []string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(content))
}

func readHead(t *testing.T, dir string) (tree string, files orchtest.Files) {
	t.Helper()
	repo, err := gogit.PlainOpen(dir)
	if err != nil {
		t.Fatal(err)
	}
	head, err := repo.Head()
	if err != nil {
		t.Fatal(err)
	}
	commit, err := repo.CommitObject(head.Hash())
	if err != nil {
		t.Fatal(err)
	}
	all, err := commit.Files()
	if err != nil {
		t.Fatal(err)
	}
	files = orchtest.Files{}
	err = all.ForEach(func(file *object.File) (err error) {
		files[file.Name], err = file.Contents()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return commit.TreeHash.String(), files
}
