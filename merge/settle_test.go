package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// versions is a file in the base, on main and on work, and as it should be merged.
type versions struct{ base, ours, theirs, want string }

func divergeFiles(t *testing.T, all map[string]versions) *orchtest.Repo {
	t.Helper()
	pick := func(side func(versions) string) files {
		picked := files{}
		for name, v := range all {
			picked[name] = side(v)
		}
		return picked
	}
	r := orchtest.NewRepo(t, pick(func(v versions) string { return v.base }))
	r.Git("switch", "-qc", "work")
	r.Write(pick(func(v versions) string { return v.theirs }))
	sh(t, r, "save; git switch -q main")
	r.Write(pick(func(v versions) string { return v.ours }))
	sh(t, r, "save")
	return r
}

func checkSettled(t *testing.T, all map[string]versions) merge.Result {
	t.Helper()
	r := divergeFiles(t, all)
	result := mergeWork(t, r, merge.Options{Settle: merge.KeepLines})
	equal(t, "conflicts", result.Conflicts, nil)
	repo := open(t, r.Dir)
	for name, v := range all {
		got, err := repo.ReadFile(t.Context(), result.Commit, name)
		must(t, err)
		equal(t, fmt.Sprintf("%s, of %q", name, v), string(got), v.want)
	}
	return result
}

func TestKeepLines(t *testing.T) {
	t.Parallel()
	const a, b, c = "func a() {\n\tx()\n}\n", "func b() {\n\ty()\n}\n", "func c() {\n\tz()\n}\n"
	result := checkSettled(t, map[string]versions{
		"adjacent":        {"top\none\ntwo\n", "top\nONE\ntwo\n", "top\none\nTWO\n", "top\nONE\nTWO\n"},
		"empty":           {"", "a\n", "b\n", "a\nb\n"},
		"functions":       {a, a + "\n" + b, a + "\n" + c, a + "\n" + b + "\n" + c},
		"held already":    {"top\n", "top\na\nb\n", "top\nb\n", "top\na\nb\n"},
		"like markers":    {"=======\n", "=======\n<<<<<<< a\n", "=======\n@@ -1 +1 @@\n", "=======\n<<<<<<< a\n@@ -1 +1 @@\n"},
		"newline gained":  {"top", "top\na\n", "top\nb", "top\na\nb\n"},
		"not UTF-8":       {"\xe9\n", "\xe9\n\xff\n", "\xe9\n\xfe\n", "\xe9\n\xff\n\xfe\n"},
		"part of a line":  {"top\n", "top\nab\n", "top\nb\n", "top\nab\nb\n"},
		"removed, beside": {"one\ntwo\n", "two\n", "one\nTWO\n", "TWO\n"},
	})
	equal(t, "first hunk", result.Settled[0], merge.Hunk{Path: "adjacent", Method: merge.KeepLines, Line: 2, Diff: []string{"-one", "+ONE", "-two", "+TWO"}})
}

// Each line of the base is left, or belongs to one side, and both may add before it.
func TestKeepLinesHoldsEveryChangedLineInOrder(t *testing.T) {
	t.Parallel()
	all := map[string]versions{}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		var base, want []string
		var sides [2][]string
		add := func(side, i int) {
			for n := range 1 + r.IntN(2) {
				line := fmt.Sprint("side", side, "-", i, "-", n, "-", len(want))
				sides[side], want = append(sides[side], line), append(want, line)
			}
		}
		keep := func(i int, in ...*[]string) {
			for _, lines := range in {
				*lines = append(*lines, fmt.Sprint("base", i))
			}
		}
		for i := 0; i < 3*(1+int(seed)%5); i += 3 {
			keep(i, &base, &sides[0], &sides[1], &want)
			switch first := r.IntN(2); r.IntN(3) {
			case 0:
				add(0, i)
				add(1, i)
			case 1:
				keep(i+1, &base, &sides[1-first])
				add(first, i)
				add(1-first, i)
			default:
				keep(i+1, &base, &sides[1-first])
				add(first, i)
				keep(i+2, &base, &sides[first])
				add(1-first, i)
			}
		}
		ending := []string{"\n", "\r\n"}[seed%2]
		join := func(lines []string) string { return strings.Join(lines, ending) + []string{ending, ""}[seed/2%2] }
		all[fmt.Sprint("seed", seed)] = versions{join(base), join(sides[0]), join(sides[1]), join(want)}
	}
	checkSettled(t, all)
}

func TestKeepLinesLeavesWhatItCannotSettle(t *testing.T) {
	t.Parallel()
	both := versions{base: "top\n", ours: "top\na\n", theirs: "top\nb\n"}
	for name, all := range map[string]map[string]versions{
		"words":   {"f": {base: "one two\n", ours: "ONE two\n", theirs: "one TWO\n"}, "log": both},
		"removed": {"f": {base: "a\nb\n", ours: "a\n", theirs: "a\nB\n"}},
		"binary":  {"f": {base: "\x00\n", ours: "\x00\na\n", theirs: "\x00\nb\n"}},
		"-merge":  {"f": both, ".gitattributes": {"f -merge\n", "f -merge\n", "f -merge\n", ""}},
	} {
		result := mergeWork(t, divergeFiles(t, all), merge.Options{Settle: merge.KeepLines})
		equal(t, name+": settled", result.Settled, nil)
		equal(t, name+": in conflict", slices.ContainsFunc(result.Conflicts, func(c merge.Conflict) bool { return c.Path == "f" }), true)
	}
}

func TestKeepLinesFollowsARenameAndAMode(t *testing.T) {
	t.Parallel()
	r := diverge(t, files{"old": strings.Repeat("same\n", 20)}, "git mv old new; chmod +x new; echo a >>new", "echo b >>old")
	result := mergeWork(t, r, merge.Options{Settle: merge.KeepLines})
	equal(t, "file", sh(t, r, "git show "+result.Commit+":new | tail -2; git ls-tree "+result.Commit+" | cut -c-6"), "a\nb\n100755")
	result = mergeWork(t, r, merge.Options{Settle: merge.KeepLines, Scope: &merge.Scope{Allowed: []string{"old"}}})
	equal(t, "violations", describe(result.Violations), "new outside_allowed")
}
