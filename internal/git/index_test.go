package git_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestParseIndexAgreesWithGit(t *testing.T) {
	t.Parallel()
	for format, idSize := range map[string]int{"sha1": 20, "sha256": 32} {
		r := orchtest.NewRepo(t, orchtest.Files{"a.b": "", "a/b": "", "a/c/d": "", "a0": "", "new\nline é": ""}, "--object-format="+format)
		long := "a/" + strings.Repeat("long/", 1000) + "name"
		r.Git("update-index", "--add", "--cacheinfo", "160000,"+r.Git("rev-parse", "HEAD")+","+long)
		r.Git("update-index", "--skip-worktree", "a/b")
		data := r.Read(".git/index")
		index, err := git.ParseIndex(data, idSize)
		if err != nil {
			t.Fatal(err)
		}

		var listing, children string
		for i := range index.Len() {
			e := index.Entry(i)
			listing += fmt.Sprintf("%s %o %s 0\t%s\x00", map[bool]string{false: "H", true: "S"}[e.SkipWorktree], e.Mode, e.ID(), e.Path)
		}
		if want := r.Git("ls-files", "-z", "-t", "--stage"); listing != want {
			t.Errorf("got %q\nwant %q", listing, want)
		}
		index.Children("a", func(name string, _ int, isDir bool) { children += fmt.Sprint(name, ":", isDir, " ") })
		if children != "b:false c:true long:true " {
			t.Errorf("children: %s", children)
		}
		for cut := range len(data) - idSize - 200 {
			if _, err := git.ParseIndex(data[:cut], idSize); err == nil {
				t.Fatalf("read an index that ends after %d bytes", cut)
			}
		}
	}
}

// Git does each random step twice: to the whole index, and to a part of it.
func TestEditingAPartEqualsEditingTheWhole(t *testing.T) {
	t.Parallel()
	r, random := orchtest.NewRepo(t, orchtest.Files{"a/a": "1", "b": "2"}), rand.New(rand.NewPCG(1, 2))
	blobs := strings.Fields(r.Git("rev-parse", "HEAD:a/a", "HEAD:b"))
	writer := git.At(r.Dir).TreeWriter()
	defer writer.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	read := func(name string) *git.Index {
		index, err := git.ParseIndex(r.Read(".git/"+name), 20)
		must(err)
		return index
	}
	run := func(name string, index *git.Index, input string, args ...string) string {
		if index != nil {
			var file strings.Builder
			_, _ = index.WriteTo(&file)
			r.Write(orchtest.Files{".git/" + name: file.String()})
		}
		out, err := git.At(r.Dir).Git(args...).Env("GIT_INDEX_FILE=.git/"+name, "GIT_TEST_CHECK_CACHE_TREE=1").Stdin(strings.NewReader(input)).Line(t.Context())
		must(err)
		return out
	}

	ours := read("index")
	for range 40 {
		var paths, lines []string
		for range 1 + random.IntN(5) {
			var names []string
			for range 1 + random.IntN(3) {
				names = append(names, []string{"a", "a.b", "a0", "bb"}[random.IntN(4)])
			}
			paths = append(paths, strings.Join(names, "/"))
			mode := []string{"0", "100644", "100755", "120000"}[random.IntN(4)]
			lines = append(lines, fmt.Sprintf("%s %s\t%s\n", mode, blobs[random.IntN(2)], paths[len(paths)-1]))
		}
		part, info := ours.Part(paths), strings.Join(lines, "")
		run("index", nil, info, "update-index", "--index-info")
		run("part", part, info, "update-index", "--index-info")
		ours = ours.Replace(part, read("part"))

		want := run("index", nil, "", "write-tree")
		byGit := run("ours", ours, "", "write-tree")
		got, err := writer.Write(t.Context(), ours)
		must(err)
		if got != want || byGit != want {
			t.Fatalf("after\n%swe wrote %s, and git %s from our index; want %s", info, got, byGit, want)
		}
		run("ours", ours, "", "update-index", "--force-write-index") // checks the cached trees
	}
	run("index", ours, "", "fsck") // and the checksum
}
