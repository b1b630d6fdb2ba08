package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func numbered(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

const numberedWorker = "- {id: w%d, run: r, allowed_artifacts: pkg/p%[1]d/}\n"

// Not parallel: it counts the whole process's allocations, which bound the peak.
func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	var laughs strings.Builder
	laughs.WriteString("x-0: &a0 [a, a, a, a, a, a, a, a, a]\n")
	for i := range 30 {
		fmt.Fprintf(&laughs, "x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	each := func(id string, n int) string {
		return fmt.Sprintf("- id: %s\n  run: r\n  allowed_artifacts: a\n  foreach: [%s]\n", id, numbered(n, "%d,"))
	}
	scoped := func(pattern string) string {
		return "workers:\n- id: a\n  run: r\n  allowed_artifacts: '" + pattern + "'\n"
	}
	for name, c := range map[string]struct{ source, want string }{
		"bytes":          {worker + strings.Repeat("#", maxBytes), "larger than 8 MiB"},
		"workers":        {"workers:\n" + numbered(maxWorkers+1, numberedWorker), "10,001 workers"},
		"tiny workers":   {"workers:\n" + numbered(500_000, "- id: w%d\n"), "10,000 workers at most"},
		"flow entries":   {"workers: [" + strings.Repeat("a,", 4_000_000) + "]", "500,000"},
		"nested lists":   {strings.Repeat(strings.Repeat("- ", 4000)+"a\n", 1000), "500,000"},
		"aliases":        {laughs.String() + worker, "aliases expand"},
		"a large alias":  {"x-a: &a " + strings.Repeat("a", 1<<20) + "\nnotes: [" + strings.Repeat("*a,", 1000) + "]", "aliases expand"},
		"foreach":        {"workers:\n" + each("a", 6000) + each("b", 6000), "more than 10,000 workers"},
		"foreach text":   {"workers:\n" + each("a", 5000) + "  goal: " + strings.Repeat("a{item}", 100_000), "larger than 32 MiB"},
		"dependencies":   {"workers:\n" + each("a", 5000) + each("b", 5000) + "  depends_on: a", "larger than 32 MiB"},
		"a long item":    {"workers:\n- {id: a, allowed_artifacts: a, foreach: [" + strings.Repeat("i", 10_000) + "], goal: '" + strings.Repeat("{item}", 10_000) + "'}", "larger than 32 MiB"},
		"a later item":   {"workers:\n- {id: a, allowed_artifacts: a, foreach: [b, " + strings.Repeat("i", 10_000) + "], goal: '" + strings.Repeat("{item}", 10_000) + "'}\n- {id: c, run: r, allowed_artifacts: c}", "larger than 32 MiB"},
		"a long pattern": {scoped(strings.Repeat("a", 1<<20)), "longer than 4,096 bytes"},
		"long braces":    {scoped(strings.Repeat("{a,b}", 10) + strings.Repeat("a", 4000)), "64 KiB with its braces written out"},
		"many braces":    {"workers:\n" + numbered(200, "- {id: w%d, run: r, allowed_artifacts: '"+strings.Repeat("{a,b}", 10)+"%[1]d'}\n"), "100,000 paths"},
		"shared braces":  {"workers:\n- {id: a, run: r, foreach: [" + numbered(1000, "%d,") + "], allowed_artifacts: '" + strings.Repeat("{a,b}", 10) + "'}", "larger than 32 MiB"},
		"a command":      {"validate: " + strings.Repeat("a", maxArgument+1) + "\n" + worker, "128 KiB"},
		"a variable":     {scoped("a") + "  env: {V: " + strings.Repeat("a", 200_000) + "}", `"V" is longer than 128 KiB`},
		"variables":      {scoped("a") + "  env: {" + numbered(5, "V%d: "+strings.Repeat("a", 100_000)+",") + "}", "400 KiB"},
		"inheritance":    {"forbidden_artifacts: [" + numbered(5000, "f%d,") + "]\nworkers:\n" + each("a", 5000), "larger than 32 MiB"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := load(c.source)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.300v, want %q", name, err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 200e6 {
			t.Errorf("%s: allocated %d MB", name, allocated/1e6)
		}
	}
}

func TestCheckNamesTheLimitsThatOnlyCostAWarning(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "big.txt"), make([]byte, MaxContextFile+1), 0o600); err != nil {
		t.Fatal(err)
	}
	source := "workers:\n" + numbered(2, "- {id: w%d, goal: g, context: 'big.txt:1-9', allowed_artifacts: '*"+strings.Repeat("a", 4000)+"%[1]d'}\n")
	loaded, err := Load(LoadOptions{Root: root, Source: []byte(source)})
	if err != nil {
		t.Fatal(err)
	}
	warnings, err := loaded.Lint()
	for _, want := range []string{`"big.txt" is larger than 8 MiB`, "too many scopes"} {
		if !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("no warning has %q: %.300v, %v", want, warnings, err)
		}
	}
}

func TestTheLargestPlanLoadsAgainInFull(t *testing.T) {
	t.Parallel()
	loaded, err := load("workers:\n" + numbered(maxWorkers, numberedWorker))
	if err != nil {
		t.Fatal(err)
	}
	again, err := load(asJSON(t, loaded.Plan))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "workers", len(again.Plan.MergeOrder()), maxWorkers)
	equal(t, "warnings", len(again.Warnings), 0)
}
