package sim

import (
	"fmt"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/engine"
	"github.com/orch/orch/internal/run/schedule"
)

// crowd is several runs on one target, whose processes take turns at each effect.
type crowd struct {
	*shared
	rand       *rand.Rand
	submitters []*submitter
	// quickChecks lets a check end at any moment. Otherwise it takes longer than all else.
	quickChecks bool
	// meddling is how many more times a person may reorder the queue or use the target.
	meddling int

	// checked has each tree and its commands, since the queue was last empty, and
	// passed those that have ever passed.
	checked, passed map[string]bool
	// checks counts those that have ended, and rounds those that ran one after the other.
	checks, rounds int
	// strict is set if nothing excuses a second check of a tree.
	strict bool
}

// submitter is the [engine.World] of one of a crowd's runs.
type submitter struct {
	*world
	crowd *crowd
	pause func()
	// waits is set within Wait, and checkIsOver once its check has taken its time.
	waits, checkIsOver bool
	turn               schedule.Turn
	// failed is set once an effect has. Nobody wakes the process then, but it looks again by itself.
	failed bool
}

func newCrowd(seed uint64, base files, plans ...*plan.Plan) *crowd {
	c := &crowd{shared: newShared(base), rand: rand.New(rand.NewPCG(seed, 2)), checked: map[string]bool{}, passed: map[string]bool{}, strict: true}
	for i, p := range plans {
		s := &submitter{world: c.newRun("r"+strconv.Itoa(i), p, c.rand.Uint64()), crowd: c}
		s.around, c.submitters = s, append(c.submitters, s)
	}
	return c
}

func (s *submitter) Perform(effect schedule.Effect) ([]schedule.Fact, error) {
	s.pause()
	before := s.git.refs[target]
	facts, err := s.world.Perform(effect)
	s.failed = err != nil
	if len(s.queue.Entries) == 0 {
		clear(s.crowd.checked)
	}
	for _, fact := range facts {
		if visited, ok := fact.(schedule.QueueVisited); ok {
			s.turn = visited.Turn
		}
	}
	tip := s.git.refs[target]
	_, visits := effect.(schedule.VisitQueue)
	moves := effect == schedule.MoveTarget{From: before.Commit, To: tip.Commit}
	if (visits || moves) && tip != before && !s.crowd.passed[fmt.Sprint(tip.Tree, s.plan.Validate)] {
		violate("the target is at %s, which has not passed", tip.Commit)
	}
	return facts, err
}

func (s *submitter) Wait() []engine.Outcome {
	s.waits = true
	s.pause()
	s.waits = false
	s.mayBeKilled()
	if s.chance(s.rates.interrupt) {
		return []engine.Outcome{{Fact: schedule.Interrupted{}}}
	}
	if s.chance(s.rates.person) {
		s.send(pick[schedule.Request](s.rand, schedule.Abort{}, schedule.Abort{Worker: s.state.Tasks[0].ID}), true)
		return nil
	}
	b := pick(s.rand, s.due()...)
	outcome := s.step(b)
	if outcome.Ended != nil {
		s.underWay = slices.DeleteFunc(s.underWay, func(other *background) bool { return other == b })
	}
	if finished, ok := outcome.Fact.(schedule.JobFinished); ok && b.job.Kind == job.Validate {
		s.checkIsOver = false
		s.crowd.countCheck(s, finished)
	}
	return []engine.Outcome{outcome}
}

func (c *crowd) countCheck(s *submitter, f schedule.JobFinished) {
	if c.checks++; f.Result.Outcome == job.Interrupted {
		return
	}
	subject := fmt.Sprint(s.state.Job(f.Job).Tree, s.plan.Validate)
	if c.strict && c.checked[subject] && s.queue.Entry(s.state.Run) != nil {
		violate("%s checks %s, which the queue has a verdict on", s.state.Run, subject)
	}
	c.checked[subject] = c.checked[subject] || s.queue.Entry(s.state.Run) != nil
	c.passed[subject] = c.passed[subject] || f.Result.Outcome == job.Passed
}

// due returns what is under way and may end now.
func (s *submitter) due() []*background {
	return slices.DeleteFunc(slices.Clone(s.underWay), func(b *background) bool {
		if b.effect == (schedule.AwaitQueue{}) {
			e := s.queue.Entry(s.state.Run)
			return !s.failed && e != nil && e.Turn == s.turn && s.queue.Tip.Commit == s.git.id(target)
		}
		return b.job.Kind == job.Validate && !b.cancelled && !s.checkIsOver && !s.crowd.quickChecks
	})
}

func (s *submitter) isChecking() bool {
	return slices.ContainsFunc(s.underWay, func(b *background) bool { return b.job.Kind == job.Validate })
}

// play has each submitter see its run through, starting it again whenever it is killed.
func (c *crowd) play() {
	resume := map[*submitter]func() (struct{}, bool){}
	for _, s := range c.submitters {
		var stop func()
		resume[s], stop = iter.Pull(func(pause func(struct{}) bool) {
			s.pause = func() {
				if !pause(struct{}{}) {
					panic(abandoned{})
				}
			}
			defer recoverAbandoned()
			s.seeThrough()
		})
		defer stop()
	}
	for live := slices.Clone(c.submitters); len(live) > 0; {
		c.meddle()
		s := c.next(live)
		if _, goesOn := resume[s](); !goesOn {
			live = slices.DeleteFunc(live, func(other *submitter) bool { return other == s })
		}
	}
	c.checkVerdicts()
}

// abandoned ends the submitters that are left when another has violated something.
type abandoned struct{}

func recoverAbandoned() {
	if stop := recover(); stop != nil && stop != (abandoned{}) {
		panic(stop)
	}
}

// next chooses who goes on. If all wait, the checks end.
func (c *crowd) next(live []*submitter) *submitter {
	var able, checking []*submitter
	for _, s := range live {
		if !s.waits || len(s.due()) > 0 {
			able = append(able, s)
		} else if s.isChecking() {
			checking = append(checking, s)
		}
	}
	if len(able) > 0 {
		return pick(c.rand, able...)
	}
	if len(checking) == 0 {
		violate("%d runs wait, and nothing is under way", len(live))
	}
	if c.strict && len(checking) > checking[0].member().MaxChecks {
		violate("%d runs check at once", len(checking))
	}
	c.rounds++
	for _, s := range checking {
		s.checkIsOver = true
	}
	return pick(c.rand, checking...)
}

func (c *crowd) meddle() {
	if c.meddling == 0 || len(c.queue.Entries) == 0 || !oneIn(c.rand, 30) {
		return
	}
	if c.meddling--; oneIn(c.rand, 2) {
		c.queue.PutFirst(pick(c.rand, c.queue.Entries...))
	} else {
		c.submitters[0].meddleWithTarget()
	}
}

// checkVerdicts is for when all runs have ended.
func (c *crowd) checkVerdicts() {
	if len(c.queue.Entries) > 0 {
		violate("%s is left in the queue", c.queue.Entries[0].Run)
	}
	for _, s := range c.submitters {
		for _, t := range s.state.Tasks {
			times := 0
			for _, landed := range s.state.Landings {
				if slices.Contains(landed.Workers, t.ID) {
					times++
				}
			}
			if arrived := s.landed()[t.ID] != ""; times > 1 || arrived != t.Landed() {
				violate("%s has landed %d times; the target holds it: %v", t.ID, times, arrived)
			}
			if t.Reason == job.ReasonValidation && t.Spec.Goal != breaks && s.rates.checkFlakes == 0 && s.flakesFirst == 0 {
				violate("%s is blamed for the work of another", t.ID)
			}
			if t.Spec.Goal == good && !t.Landed() && s.rates.person+s.rates.checkFlakes == 0 && s.flakesFirst == 0 && s.landed()["old"] == "" {
				violate("%s has not landed, for no cause", t.ID)
			}
		}
	}
}

// submission is the plan of `orch merge`, with a branch for each habit.
func submission(n int, habits ...habit) *plan.Plan {
	p := planOf()
	p.BarrierRules.MinSuccessRatio = 0.01
	for i, does := range habits {
		spec := builder(fmt.Sprintf("b%d-%d", n, i), does)
		spec.Run, spec.Branch = "", "by-hand/"+spec.ID
		p.Workers = append(p.Workers, spec)
	}
	return p
}

func drawSubmission(r *rand.Rand, n int) *plan.Plan {
	var habits []habit
	for range pick(r, 1, 1, 1, 3) {
		habits = append(habits, pick(r, good, good, good, good, good, good, breaks, collides, strays, editsCheck))
	}
	p := submission(n, habits...)
	p.Validate, p.Merge.History = []string{pick(r, "test", "test", "test", "other")}, pick(r, plan.HistoryMerge, plan.HistoryLinear)
	p.Budgets.MaxChecks, p.Workers[0].Verification = pick(r, 1, 1, 3), pick(r, nil, []string{"verify"})
	switch id := fmt.Sprint("b", n, "-x"); r.IntN(12) {
	case 0:
		p.FinalReview.Reviewer = []string{"final"}
	case 1:
		validator := builder(id, good)
		validator.Archetype, validator.Goal = archetypes.Validator, "reads"
		p.Workers = append(p.Workers, validator)
	case 2:
		retried := builder(id, pick(r, good, collides, breaks))
		retried.MaxAttempts = 2
		p.Workers = append(p.Workers, retried)
	case 3:
		p.Flaky = p.Validate
	}
	return p
}

func troubledCrowd(seed uint64) *crowd {
	r := rand.New(rand.NewPCG(seed, 0))
	var plans []*plan.Plan
	for n := range 2 + r.IntN(7) {
		plans = append(plans, drawSubmission(r, n))
	}
	c := newCrowd(seed, files{sharedFile: "base"}, plans...)
	c.strict, c.quickChecks, c.meddling = false, oneIn(r, 3), r.IntN(2)*r.IntN(6)
	rates := drawRates(r)
	rates.kill, rates.person = rates.kill*2, float64(r.IntN(2))*rates.person/8
	for _, s := range c.submitters {
		s.rates, s.troubles = rates, r.IntN(4)
	}
	return c
}

func (c *crowd) tellStory(t *testing.T) {
	t.Helper()
	for _, s := range c.submitters {
		s.log = func(format string, args ...any) { fmt.Fprintf(t.Output(), s.state.Run+" "+format+"\n", args...) }
	}
}

func TestSubmitters(t *testing.T) {
	t.Parallel()
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/6) && failures < 10; seed++ {
		c := troubledCrowd(seed)
		if *seeds == 1 {
			c.tellStory(t)
		}
		if violated := attempt(c.play); violated != "" {
			failures++
			t.Errorf("seed %d: %s", seed, violated)
		}
	}
}

// A batch costs one check, and so does the first run, which finds the queue empty.
// A culprit costs a bisection, and a kill at most the same.
func TestSubmittersShareTheirChecks(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/30) && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		count, culprits, kills := 2+r.IntN(15), 0, r.IntN(2)*r.IntN(4)
		var plans []*plan.Plan
		for n := range count {
			plans = append(plans, submission(n, good))
			if oneIn(r, 8) {
				plans[n], culprits = submission(n, breaks), culprits+1
			}
		}
		c := newCrowd(seed, files{}, plans...)
		c.strict = kills == 0
		for range kills {
			s := pick(r, c.submitters...)
			s.rates.kill, s.troubles = 0.03, s.troubles+1
		}
		if *seeds == 1 {
			c.tellStory(t)
		}
		if violated := attempt(c.play); violated != "" {
			t.Fatalf("seed %d: %s", seed, violated)
		}
		bound := 2 + (culprits+kills)*(bits.Len(uint(count))+1)
		if landed := len(c.submitters[0].landed()); c.checks > bound || landed != count-culprits {
			t.Errorf("seed %d: %d of %d landed in %d checks, with %d culprits and %d kills; want at most %d", seed, landed, count, c.checks, culprits, kills, bound)
		}
	}
}

func TestRedBatchIsSplitAsManyWaysAsMaxChecksAllows(t *testing.T) {
	t.Parallel()
	rounds := func(maxChecks int) int {
		var plans []*plan.Plan
		for n := range 16 {
			plans = append(plans, submission(n, good))
			plans[n].Budgets.MaxChecks = maxChecks
		}
		plans[9].Workers[0].Goal = breaks
		c := newCrowd(0, files{}, plans...)
		if violated := attempt(c.play); violated != "" {
			t.Fatal(violated)
		}
		return c.rounds
	}
	if one, four := rounds(1), rounds(4); four > 5 || four >= one {
		t.Errorf("%d check durations with max_checks 4, and %d with 1", four, one)
	}
}

func TestRedTargetCostsEachSubmitterOneCheck(t *testing.T) {
	t.Parallel()
	var plans []*plan.Plan
	for n := range 8 {
		plans = append(plans, submission(n, good))
	}
	c := newCrowd(0, files{"old": breaks}, plans...)
	if violated := attempt(c.play); violated != "" || c.checks != 1+8 {
		t.Fatalf("%d checks, want 9: %s", c.checks, violated)
	}
	for _, s := range c.submitters {
		if !strings.Contains(s.state.Detail, "no worker is to blame") {
			t.Errorf("%s is %s: %s", s.state.Run, s.state.Status, s.state.Detail)
		}
	}
}

func TestRedTreeStaysRedForTheNextSubmitter(t *testing.T) {
	t.Parallel()
	c := newCrowd(0, files{}, submission(0, good), submission(0, good))
	for _, s := range c.submitters {
		s.flakesFirst = 1
	}
	if violated := attempt(c.play); violated != "" {
		t.Fatal(violated)
	}
	if landed := c.submitters[0].landed(); len(landed) > 0 || c.checks != 2 {
		t.Errorf("landed %v after %d checks, want nothing after 2", landed, c.checks)
	}
}
