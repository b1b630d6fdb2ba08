package sim

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/run/schedule"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 3000, "how many seeds to run; with 1, the story is told")
)

// attempt runs a story, and returns what it violated, or "".
func attempt(story func()) (violated string) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case violation:
			violated = string(stop)
		default:
			violated = fmt.Sprintf("%v\n%s", stop, debug.Stack())
		}
	}()
	story()
	return ""
}

func troubledWorld(seed uint64) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(drawPlan(r), files{sharedFile: "base"}, seed)
	w.rates, w.troubles, w.slow = drawRates(r), r.IntN(16), oneIn(r, 2)
	w.last = pick(r, w.plan.Workers...).ID
	return w
}

func TestSimulation(t *testing.T) {
	t.Parallel()
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds && failures < 10; seed++ {
		w := troubledWorld(seed)
		if *seeds == 1 {
			w.log = func(format string, args ...any) { fmt.Fprintf(t.Output(), format+"\n", args...) }
			w.log("%+v\n", *w.plan)
		}
		if violated := attempt(w.play); violated != "" {
			failures++
			t.Errorf("seed %d: %s", seed, violated)
		}
	}
}

// TestEverythingComesUp fails for a fact, an effect or a request that the
// scheduler has and the simulator never produces.
func TestEverythingComesUp(t *testing.T) {
	t.Parallel()
	missing := map[string]bool{}
	paths, _ := filepath.Glob("../schedule/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil && slices.Contains([]string{"apply", "effect", "grant"}, method.Name.Name) {
				missing[fmt.Sprint(method.Recv.List[0].Type)] = true
			}
		}
	}
	if !missing[reflect.TypeFor[schedule.Landed]().Name()] {
		t.Fatalf("the scheduler's types were not found: %v", missing)
	}
	for seed := uint64(0); seed < 3000 && len(missing) > 0; seed++ {
		w := troubledWorld(seed)
		attempt(w.play)
		worlds := []*world{w}
		if seed < 10 {
			c := troubledCrowd(seed)
			attempt(c.play)
			worlds = slices.AppendSeq(worlds, maps.Values(c.runs))
		}
		for _, w := range worlds {
			for seen := range w.seen {
				delete(missing, seen.Name())
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("the simulator never produces %v", slices.Sorted(maps.Keys(missing)))
	}
}

// TestTimingAndKillsChangeNothing holds each plan's outcome against that of an undisturbed run.
func TestTimingAndKillsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/6) && !t.Failed(); seed++ {
		var outcomes [3]string
		carried := false
		for i := range outcomes {
			p := drawPlan(rand.New(rand.NewPCG(seed, 0)))
			p.Budgets.MaxCostUSD = 0 // who is cut off does depend on timing
			w := newWorld(p, files{}, seed+uint64(i)<<32)
			w.slow = i == 1
			if i == 2 {
				w.rates.kill, w.troubles = 0.03, 5
			}
			if *seeds == 1 {
				w.log = func(format string, args ...any) { fmt.Fprintf(t.Output(), format+"\n", args...) }
			}
			if violated := attempt(func() { outcomes[i] = w.seeThrough().outcome() }); violated != "" {
				t.Fatalf("seed %d: %s", seed, violated)
			}
			// How much an agent had written when its start was withdrawn does depend on timing.
			carried = carried || w.seen[reflect.TypeFor[schedule.Outdated]()]
		}
		if !carried && (outcomes[0] != outcomes[1] || outcomes[0] != outcomes[2]) {
			t.Errorf("seed %d:\nundisturbed  %s\nother timing %s\nkilled       %s", seed, outcomes[0], outcomes[1], outcomes[2])
		}
	}
}

func (w *world) outcome() string {
	var tasks []string
	for _, t := range w.state.Tasks {
		tasks = append(tasks, fmt.Sprint(t.ID, " ", t.Status, " ", t.Reason))
	}
	landed := maps.Clone(w.git.refs[target].files)
	delete(landed, reportFile)
	for path, content := range landed {
		if strings.HasPrefix(content, slips) { // a spare sees only the work that had finished
			landed[path], _, _ = strings.Cut(content, " saw ")
		}
	}
	return fmt.Sprint(w.state.Status, landed, tasks)
}
