package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/scope"
)

// With serialize, any two writers that share a path are ordered, and the merge
// order stays what it was.
func TestSerializeOrdersEveryOverlap(t *testing.T) {
	t.Parallel()
	patterns := []string{"a", "a/b", "a/b/c.go", "a/*.md", "b", "b/c", "**/*.go", "{a/d,c}", "d", "e"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var workers strings.Builder
		for _, i := range random.Perm(8) {
			fmt.Fprintf(&workers, "- {id: w%d, run: r, allowed_artifacts: %q", i, patterns[random.IntN(len(patterns))])
			if i > 0 && random.IntN(3) == 0 {
				fmt.Fprintf(&workers, ", depends_on: w%d", random.IntN(i))
			}
			workers.WriteString("}\n")
		}
		source := "workers:\n" + workers.String()
		p := mustLoad(t, source+"on_overlap: serialize")
		equal(t, "merge order", p.MergeOrder(), mustLoad(t, source).MergeOrder())

		dependencies := p.dependencies()
		var after func(i, j int) bool
		after = func(i, j int) bool {
			return slices.ContainsFunc(dependencies[i], func(k int) bool { return k == j || after(k, j) })
		}
		for i, a := range p.Workers {
			for j, b := range p.Workers[:i] {
				if _, shared := scope.Overlap(a.AllowedArtifacts, b.AllowedArtifacts); shared && !after(i, j) && !after(j, i) {
					t.Errorf("seed %d: %s and %s are not ordered in\n%s", seed, a.ID, b.ID, source)
				}
			}
		}
	}
}

func TestSerializeAddsOnlyWhatIsNeeded(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, "on_overlap: serialize\nworkers: [{id: w, foreach: [1, 2, 3], run: r, allowed_artifacts: a}, {id: x, run: r, allowed_artifacts: b}]")
	var got []string
	for _, w := range p.Workers {
		got = append(got, strings.Join(w.DependsOn, " "))
	}
	equal(t, "depends_on", got, []string{"", "w-1", "w-2", ""})
}
