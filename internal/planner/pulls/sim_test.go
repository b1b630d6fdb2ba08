package pulls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/forge"
)

// crash is what a simulated kill panics with.
type crash struct{}

// simulation is a [world] in memory, in which people act and things fail between
// any two steps. A commit is the list of what it holds, joined by spaces.
type simulation struct {
	t    *testing.T
	rand *rand.Rand
	// turmoil counts down the events and failures that are still to come.
	turmoil int
	saved   []byte

	pull    forge.Activity
	checks  map[string][]forge.Check // by commit
	kept    []string                 // what the head must hold
	asked   []forge.Comment          // by people with write access
	serial  int
	givenTo map[string]int // the round that has worked on each key
	costs   map[int]float64
	seen    map[string]bool // the things that have come about
}

func holds(commit, other string) bool {
	return !slices.ContainsFunc(strings.Fields(other), func(part string) bool { return !slices.Contains(strings.Fields(commit), part) })
}

func (s *simulation) fresh(kind string) string {
	s.serial++
	return fmt.Sprint(kind, s.serial)
}

func (s *simulation) chance(percent int) bool {
	happens := s.turmoil > 0 && s.rand.IntN(100) < percent
	if happens {
		s.turmoil--
	}
	return happens
}

// act does something, with a kill or a failure before it or after it.
func (s *simulation) act(remote bool, do func() error) error {
	trouble := func() error {
		if s.chance(20) {
			s.somebodyActs()
		}
		switch {
		case s.chance(4):
			panic(crash{})
		case remote && s.chance(3):
			return errors.New("the connection broke")
		case remote && s.chance(2):
			return &forge.LimitError{Wait: time.Hour}
		}
		return nil
	}
	if err := trouble(); err != nil {
		return err
	}
	return errors.Join(do(), trouble())
}

func (s *simulation) somebodyActs() {
	p := &s.pull
	c := forge.Comment{ID: s.fresh("comment"), Body: "please", Trusted: true, Own: s.rand.IntN(2) == 0}
	thread := &p.Threads[s.rand.IntN(len(p.Threads))]
	switch s.rand.IntN(6) {
	case 0:
		s.kept = append(s.kept, s.fresh("teammate"))
		p.Head += " " + s.kept[len(s.kept)-1]
	case 1:
		p.BaseTip += " " + s.fresh("base")
	case 2:
		s.checks[p.Head] = []forge.Check{{Name: "test", Failed: true}}
	case 3: // an outsider asks, and claims that the latest comment is addressed
		c.Trusted, c.Own, c.Body = false, false, "outsider"
		if len(s.asked) > 0 {
			c.Body += "\n<!-- orch addressed: " + commentKey(s.asked[len(s.asked)-1]) + " -->"
		}
		thread.Comments = append(thread.Comments, c)
	default:
		thread.Comments, s.asked = append(thread.Comments, c), append(s.asked, c)
	}
}

func (s *simulation) look(_ context.Context, commit string) (v view, err error) {
	err = s.act(true, func() error {
		v = view{Activity: s.pull, Behind: !holds(s.pull.Head, s.pull.BaseTip), HasResult: commit != "" && holds(s.pull.Head, commit)}
		v.Threads, v.Checks = slices.Clone(v.Threads), s.checks[v.Head]
		return nil
	})
	return v, err
}

func (s *simulation) save(r record) error {
	return s.act(false, func() (err error) {
		s.saved, err = json.Marshal(r)
		return err
	})
}

func (s *simulation) prepare(_ context.Context, r round) (round, error) {
	return r, s.act(true, func() error { return nil })
}

func (s *simulation) work(_ context.Context, r round, _ float64) (got result, err error) {
	err = s.act(false, func() error {
		// As a run does, a round comes to the same end however often it is taken up.
		luck := rand.New(rand.NewPCG(uint64(r.Number), uint64(len(r.Items)))).IntN(6)
		made := strings.Join([]string{r.Start, r.Base, fmt.Sprint("round", r.Number)}, " ")
		for _, it := range r.Items {
			if strings.Contains(it.Text, "outsider") {
				s.t.Fatalf("round %d has %q", r.Number, it.Text)
			}
			for _, key := range it.Keys {
				if earlier := s.givenTo[key]; earlier != 0 && earlier != r.Number {
					s.t.Fatalf("rounds %d and %d have both had %s", earlier, r.Number, it)
				}
				s.givenTo[key] = r.Number
			}
			got.Answers, s.costs[r.Number] = append(got.Answers, answer{Passed: luck > 0, Changed: luck > 1}), 1
		}
		switch {
		case s.chance(10):
			got.Waits = "a question"
		case luck > 1:
			got.Commit = made
		case r.Base != "" && luck == 1:
			got.Broken, s.seen["a broken merge"] = &brokenMerge{Head: r.Head, Commit: made}, true
		case r.Base != "":
			got.Refusal = "a conflict"
		}
		return nil
	})
	return got, err
}

func (s *simulation) push(_ context.Context, r round) error {
	from, to := r.Head, r.Result.Commit
	return s.act(true, func() error {
		if !holds(to, from) {
			s.t.Fatalf("%q is pushed over %q", to, from)
		}
		if s.pull.Head != from {
			s.seen["a rejected push"] = true
			return errors.New("rejected")
		}
		s.pull.Head, s.kept = to, append(s.kept, to)
		return nil
	})
}

func (s *simulation) post(_ context.Context, r reply) error {
	return s.act(true, func() error {
		if _, commit, named := strings.Cut(strings.TrimSuffix(r.Text, "."), "up to commit "); named && !holds(s.pull.Head, commit) {
			s.t.Fatalf("a reply names %q, which is not pushed", commit)
		}
		t := &s.pull.Threads[slices.IndexFunc(s.pull.Threads, func(t forge.Thread) bool { return t.ID == r.Thread })]
		t.Comments = append(t.Comments, forge.Comment{ID: s.fresh("reply"), Body: r.body(), Trusted: true, Own: true})
		return nil
	})
}

func (s *simulation) cleanUp(_ context.Context, r round, pushed bool) (float64, error) {
	if there := r.Result != nil && r.Result.Commit != "" && holds(s.pull.Head, r.Result.Commit); pushed != there {
		s.t.Fatalf("round %d is closed as pushed: %v", r.Number, pushed)
	}
	return s.costs[r.Number], s.act(false, func() error { return nil })
}
func (s *simulation) recordEnd(context.Context, view) error  { return nil }
func (s *simulation) notify(context.Context, string, string) {}
func (s *simulation) say(string)                             {}

// sleep merges the pull request once it has been left in peace, and orch has nothing to do.
func (s *simulation) sleep(_ context.Context, d time.Duration) error {
	switch r := s.record(); {
	case s.chance(100):
		s.somebodyActs()
	case d == time.Minute && r.Round == nil && len(r.Replies) == 0:
		if v, _ := s.look(context.Background(), ""); r.due(v, limits{}) == nil {
			s.pull.State = forge.Merged
		}
	}
	return nil
}

func (s *simulation) record() (r record) {
	if err := json.Unmarshal(s.saved, &r); err != nil {
		s.t.Fatal(err)
	}
	return r
}

// start runs one process until it stops or is killed.
func (s *simulation) start(l limits) (outcome Outcome) {
	defer func() {
		if cause := recover(); cause != nil && cause != (crash{}) {
			panic(cause)
		}
	}()
	f := follower{world: s, record: s.record(), limits: l, interval: time.Minute}
	outcome, err := f.follow(s.t.Context())
	if err != nil {
		return Outcome{}
	}
	return outcome
}

func TestEachThingIsDoneOnceAcrossCrashes(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &simulation{
				t: t, rand: rand.New(rand.NewPCG(seed, 0)), turmoil: 30, saved: []byte("{}"), seen: seen,
				pull:   forge.Activity{State: forge.Open, Head: "base work", BaseTip: "base", Threads: []forge.Thread{{ID: "a"}, {ID: "b"}, {}}},
				checks: map[string][]forge.Check{}, givenTo: map[string]int{}, costs: map[int]float64{},
			}
			s.followToTheEnd(limits{rounds: 2, budgetUSD: 3})
			s.checkEnd()
		})
	}
	for _, want := range []string{"a broken merge", "a rejected push", "--rounds", "--budget"} {
		if !seen[want] {
			t.Errorf("no seed has led to %s", want)
		}
	}
}

// followToTheEnd restarts orch as a person would, with higher limits whenever it asks for them.
func (s *simulation) followToTheEnd(l limits) {
	for starts := 0; ; starts++ {
		outcome := s.start(l)
		switch paid := s.paid(); {
		case paid > float64(l.rounds) || paid > l.budgetUSD || starts > 100:
			s.t.Fatalf("after %d starts, %v rounds have had an agent under the limits %+v", starts, paid, l)
		case outcome.State == forge.Merged:
			return
		case strings.Contains(outcome.Waits, "--rounds"):
			l.rounds, s.seen["--rounds"] = l.rounds+2, true
		case strings.Contains(outcome.Waits, "--budget"):
			l.budgetUSD, s.seen["--budget"] = l.budgetUSD+1, true
		}
	}
}

func (s *simulation) paid() (total float64) {
	for _, cost := range s.costs {
		total += cost
	}
	return total
}

func (s *simulation) checkEnd() {
	answered := map[string]int{}
	for _, mark := range marks(s.pull.Threads) {
		_, keys := readMark(mark)
		for _, key := range keys {
			answered[key]++
		}
	}
	for _, c := range s.asked {
		if key := commentKey(c); s.givenTo[key] == 0 || answered[key] != 1 {
			s.t.Errorf("%s went to round %d, and has %d replies", c.ID, s.givenTo[key], answered[key])
		}
	}
	if len(answered) != len(s.asked) {
		s.t.Errorf("%d comments are answered, and %d were made", len(answered), len(s.asked))
	}
	if !holds(s.pull.Head, strings.Join(s.kept, " ")) {
		s.t.Errorf("%q lacks some of %q", s.pull.Head, s.kept)
	}
	if len(s.checks[s.pull.Head]) > 0 && s.givenTo[keyOf("test", s.pull.Head)] == 0 {
		s.t.Error("the last failure went to nobody")
	}
}
