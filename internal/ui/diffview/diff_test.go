package diffview_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/internal/ui/diffview"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

func numbered(prefix string, n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "%s %d\n", prefix, i+1)
	}
	return lines.String()
}

func shell(t *testing.T, r *orchtest.Repo, script string) {
	t.Helper()
	if exit := r.Run("sh", "-ec", script); exit.Code != 0 {
		t.Fatalf("%s: %s", script, exit.Stderr)
	}
}

// branch makes a repository with a branch called work, and goes back to main.
func branch(t *testing.T, before, after orchtest.Files) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, before)
	r.Git("switch", "--quiet", "--create", "work")
	r.Commit("Work", after)
	r.Git("switch", "--quiet", "main")
	return r
}

func load(t *testing.T, r *orchtest.Repo, args ...string) diffview.Review {
	t.Helper()
	var loaded diffview.Review
	if err := json.Unmarshal([]byte(r.Orch(0, append([]string{"review", "--json"}, args...)...).Stdout), &loaded); err != nil {
		t.Fatal(err)
	}
	return loaded
}

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in:\n%.5000s", want, got)
		}
	}
}

// everyKind has a branch with every kind of change, under settings that would
// spoil a patch from `git diff`.
func everyKind(t *testing.T) *orchtest.Repo {
	t.Helper()
	r := orchtest.NewRepo(t, orchtest.Files{
		"moved.txt": numbered("moved", 30), "gone.txt": "gone\n", "tool.sh": "true\n", "logo.png": "\x89PNG\x00\x01",
		"dos.txt": "one\r\ntwo\r\n", "endings.txt": "same\n", "open.txt": "a\n\nb", "kind": "a file\n", "a b/ü\"q\".txt": "x\n",
	})
	shell(t, r, "ln -s gone.txt link; git add .; git commit -qm Link; git switch -qc work")
	r.Write(orchtest.Files{
		"logo.png": "\x89PNG\x00\x02\x03", "dos.txt": "one\r\n2\r\n", "endings.txt": "same\r\n", "open.txt": "a\n\nb\nc", "empty": "",
		"a b/ü\"q\".txt": "y \n", "new\nline": "diff --git a/x b/x\n@@ -1 +1 @@\n\x1b[2J\n", "huge.js": strings.Repeat("var a=1;", 10<<20/8),
	})
	shell(t, r, `mkdir to; mv moved.txt to/; echo more >>to/moved.txt; rm gone.txt kind; chmod +x tool.sh
		ln -s tool.sh kind; ln -sfn tool.sh link; git add .
		git update-index --add --cacheinfo 160000,$(git rev-parse main),vendor/lib; git commit -qm Work; git switch -qf main
		git config diff.noprefix true; git config diff.context 0; git config color.ui always; git config diff.external false
		git config diff.suppressBlankEmpty true; git config diff.ignoreSubmodules all; git config diff.renames false`)
	r.Env = append(r.Env, "GIT_DIFF_OPTS=-u0")
	return r
}

func TestEveryKindOfChange(t *testing.T) {
	t.Parallel()
	r := everyKind(t)

	shown := r.Orch(0, "review", "work").Stdout
	wantAll(t, shown,
		"to/moved.txt  renamed from moved.txt", "tool.sh  now executable", "logo.png  binary, 6 B → 7 B",
		"link  symlink to gone.txt → tool.sh", "kind  file became a symlink", "empty  added, empty",
		"vendor/lib  added, submodule at "+r.Git("rev-parse", "main")[:7],
		"huge.js  added, too large to show, 10.5 MB", `"new\nline"`, `+\x1b[2J`,
		"      2 +2\n", `+same\r`, `\ no newline at the end`)
	if strings.ContainsAny(shown, "\x1b\r") || len(shown) > 10_000 {
		t.Errorf("piped output is not plain and short:\n%.5000q", shown)
	}
	r.Orch(0, "review", "work", "--html", filepath.Join(t.TempDir(), "page.html"))

	patch := filepath.Join(t.TempDir(), "work.patch")
	if err := os.WriteFile(patch, []byte(r.Orch(0, "review", "work", "--patch").Stdout), 0o644); err != nil {
		t.Fatal(err)
	}
	r.Git("apply", "--index", patch)
	if got, want := r.Git("write-tree"), r.Git("rev-parse", "work^{tree}"); got != want {
		t.Errorf("the patch gives another tree:\n%s", r.Git("diff-tree", "-r", got, want))
	}
}

func TestChangedWords(t *testing.T) {
	t.Parallel()
	r := branch(t,
		orchtest.Files{"f": "return limit(key, 10)\nsomething else entirely\nprix: café noir serré\n"},
		orchtest.Files{"f": "// a new comment\nreturn limit(user.key, 25)\nprix: thé noir serré\n"})
	var got []string
	for _, l := range load(t, r, "work").Changes[0].Diff.Files[0].Hunks[0].Lines {
		for _, span := range l.Words {
			got = append(got, l.Text[span.Start:span.End])
		}
	}
	if want := []string{"10", "café", "user.", "25", "thé"}; !slices.Equal(got, want) {
		t.Errorf("marked %q, want %q", got, want)
	}
}

func TestLinesAreThoseOfTheFiles(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b c", "é", "\r", "\t", "+", "-", "@@ -1 +1 @@", `\`, "diff --git ", "\n", "\n", "\n"}
	content := func() (s string) {
		for range random.IntN(60) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	before, after := orchtest.Files{}, orchtest.Files{}
	for i := range 100 {
		name, middle := fmt.Sprint("f", i), numbered("same", random.IntN(12))
		before[name], after[name] = content()+middle+content(), content()+middle+content()
	}
	files := load(t, branch(t, before, after), "work").Changes[0].Diff.Files
	if len(files) != len(after) {
		t.Fatalf("%d files, want %d", len(files), len(after))
	}
	for _, f := range files {
		old, now := strings.Split(before[f.Path], "\n"), strings.Split(after[f.Path], "\n")
		changed := 0
		for _, h := range f.Hunks {
			for _, l := range h.Lines {
				if l.Old > 0 && old[l.Old-1] != l.Text || l.New > 0 && now[l.New-1] != l.Text {
					t.Fatalf("%s does not have %+v", f.Path, l)
				}
				if l.Old == 0 || l.New == 0 {
					changed++
				}
			}
		}
		if changed != f.Added+f.Deleted {
			t.Errorf("%s: %d changed lines, want %d", f.Path, changed, f.Added+f.Deleted)
		}
	}
}

func TestFolding(t *testing.T) {
	t.Parallel()
	const marker = "// Code generated by a tool. DO NOT EDIT.\n"
	r := branch(t,
		orchtest.Files{
			"api/.gitattributes": "*.pb linguist-generated\nown.lock -linguist-generated\n", "by-hand.go": "package a\n",
			".orch/config.yaml": "guard: {branches: [{match: work, allowed_artifacts: ['**'], forbidden_artifacts: [yarn.lock]}]}\n",
		},
		orchtest.Files{
			"api/a.pb": "x\n", "go.sum": "x\n", "made.go": marker, "long.txt": numbered("line", 6000), "api/own.lock": "x\n", "yarn.lock": "x\n",
			// A branch cannot fold what was written by hand.
			".gitattributes": "*.c linguist-generated -diff\n", "hidden.c": "x\n", "by-hand.go": marker + "package a\n",
		})
	r.Git("switch", "--quiet", "work")
	var got []string
	files := load(t, r, "work").Changes[0].Diff.Files
	for _, f := range files {
		if f.Folded != "" || f.Kind != diffview.Text {
			got = append(got, f.Path+" "+string(f.Folded))
		}
	}
	if want := []string{"go.sum generated", "long.txt large", "made.go generated", "api/a.pb generated"}; !slices.Equal(got, want) {
		t.Errorf("folded %q, want %q", got, want)
	}
	if files[0].Path != "yarn.lock" || len(files[0].Violations) != 1 {
		t.Errorf("the file that is out of scope is not first: %+v", files[0])
	}
}
