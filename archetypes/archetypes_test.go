package archetypes_test

import (
	"fmt"
	"testing"

	"github.com/orch/orch/archetypes"
)

func Example() {
	for _, a := range archetypes.All() {
		fmt.Printf("%s: runs in %s, writes: %t\n", a, a.Phase(), a.Writes())
	}
	// Output:
	// explorer: runs in explore, writes: false
	// builder: runs in build, writes: true
	// validator: runs in validate, writes: false
	// synthesizer: runs in synthesize, writes: true
}

func TestPhasesAreStrictlyOrdered(t *testing.T) {
	t.Parallel()
	for i, a := range archetypes.Phases() {
		for j, b := range archetypes.Phases() {
			if got := a.Before(b); got != (i < j) {
				t.Errorf("%s.Before(%s) = %t", a, b, got)
			}
		}
	}
}

func TestUnknownArchetypeHasNoRights(t *testing.T) {
	t.Parallel()
	if a := archetypes.Archetype("wizard"); a.Phase() != "" || a.Writes() {
		t.Errorf("%s runs in %q, writes: %t", a, a.Phase(), a.Writes())
	}
}
