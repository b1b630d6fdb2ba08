package sim

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
)

// mail is what the simulator knows by itself of messages.
type mail struct {
	// sent counts the messages, so that each has a text of its own.
	sent int
	// read has, by worker, the texts that its agent has read in any job.
	read map[string][]string
	// madeWith has, for each content of a worker's own file, the texts that an agent had read when it wrote that.
	madeWith map[string][]string
}

func newMail() mail { return mail{read: map[string][]string{}, madeWith: map[string][]string{}} }

// steer tells a worker something, attaches to it, or leaves it.
func (w *world) steer(t *schedule.Task, live bool) {
	w.sent++
	words := "message " + strconv.Itoa(w.sent)
	switch choice := w.rand.IntN(6); {
	case t.Attached():
		w.leave(t, live)
	case choice == 0:
		w.send(schedule.Tell{All: true, Text: words}, live)
	case choice < 3:
		w.send(schedule.Attach{Worker: t.ID}, live)
	default:
		w.send(schedule.Tell{Worker: t.ID, Text: words}, live)
	}
}

// leave ends `orch attach`, with a commit or without.
func (w *world) leave(t *schedule.Task, live bool) {
	branch := w.state.Branch(t)
	if tip := w.git.refs[branch]; tip != nil && !t.Busy() && oneIn(w.rand, 2) {
		w.send(schedule.Open{Worker: t.ID, Commit: tip.Commit}, live)
		w.git.refs[branch] = w.git.commit(tip.files.with(t.ID, "fixed by hand "+tip.Commit), tip)
		w.tell("person", "leaves "+w.git.id(branch)+" on "+branch)
	}
	w.send(schedule.Detach{Worker: t.ID}, live)
}

func (w *world) passOn(effect schedule.PassOn) {
	i := slices.IndexFunc(w.underWay, func(b *background) bool { return b.job.ID == effect.Job })
	if i < 0 {
		violate("a message goes to %s, which does not run", effect.Job)
	}
	if b := w.underWay[i]; !slices.Contains(b.inbox, effect.Message) && !slices.Contains(b.read, effect.Message) {
		b.inbox = append(b.inbox, effect.Message)
	}
}

// listen has a job's agent name its conversation or read a message, if it does either now.
// It reads its brief first, though it may not say so, and may end with messages unread.
func (w *world) listen(b *background) schedule.Fact {
	j := b.job
	if j.Kind != job.Work || j.Worker.Agent == "" {
		return nil
	}
	if brief := j.Briefing.Messages; len(b.read) < len(brief) {
		for _, m := range brief {
			w.hear(b, m)
		}
		if oneIn(w.rand, 2) {
			return schedule.Delivered{Job: j.ID, Message: brief[len(brief)-1].ID}
		}
		return schedule.Conversing{Job: j.ID, Conversation: job.Conversation{Agent: j.Worker.Agent, ID: string(j.ID)}}
	}
	if len(b.inbox) == 0 || oneIn(w.rand, 3) {
		return nil
	}
	m := b.inbox[0]
	b.inbox = b.inbox[1:]
	w.hear(b, m)
	return schedule.Delivered{Job: j.ID, Message: m.ID}
}

func (w *world) hear(b *background, m job.Message) {
	b.read = append(b.read, m)
	w.read[b.job.Worker.ID] = append(w.read[b.job.Worker.ID], m.Text)
}

// noteWork remembers what the agent of b had read when it wrote result.
func (w *world) noteWork(b *background, result job.Result) {
	if b.job.Kind != job.Work || b.job.Worker.Agent == "" || result.Commit == "" {
		return
	}
	key := b.job.Worker.ID + " " + w.git.byID[result.Commit].files[b.job.Worker.ID]
	w.madeWith[key] = append(w.madeWith[key], "")
	for _, m := range b.read {
		w.madeWith[key] = append(w.madeWith[key], m.Text)
	}
}

// toldTo reads the journal for the texts of a person's messages to a worker, or to its group.
func (w *world) toldTo(t *schedule.Task) (texts []string) {
	for _, event := range w.events {
		f, ok := event.Fact.(schedule.Told)
		if ok && !f.Notice && (slices.Contains(f.Workers, t.ID) || strings.HasPrefix(f.Text, toAllOf(t.Spec.CandidateOf))) {
			texts = append(texts, f.Text)
		}
	}
	return texts
}

// checkSteering is for a job that has just started.
func (w *world) checkSteering(started schedule.JobStarted) {
	if g := w.state.Group(started.Group); g != nil {
		briefed := w.state.Describe(started.ID).Briefing.Messages
		for _, text := range w.toldTo(w.state.Task(started.Inputs[0].Worker)) {
			if strings.HasPrefix(text, toAllOf(g.ID)) && !slices.ContainsFunc(briefed, func(m job.Message) bool { return m.Text == text }) {
				violate("%s picks without knowing of %q", started.ID, text)
			}
		}
	}
	t := w.state.Task(started.Worker)
	if t == nil || !started.Kind.GatesWork() && started.Kind != job.Review {
		return
	}
	if t.Attached() {
		violate("%s starts while a person is attached", started.ID)
	}
	told := w.toldTo(t)
	if len(told) == 0 {
		return
	}
	if briefed := w.state.Describe(started.ID).Briefing.Messages; !slices.EqualFunc(briefed, told, func(m job.Message, text string) bool { return m.Text == text }) {
		violate("%s is briefed with %v, and its worker was told %q", started.ID, briefed, told)
	}
}

// checkHeard is for work that lands.
func (w *world) checkHeard(t *schedule.Task, work *commit) {
	if t.Attached() {
		violate("%s lands while a person is attached", t.ID)
	}
	read, byAgent := w.madeWith[t.ID+" "+work.files[t.ID]]
	if !byAgent {
		read = w.read[t.ID]
	}
	for _, text := range w.toldTo(t) {
		if !slices.Contains(read, text) {
			violate("%s lands work that was done without %q", t.ID, text)
		}
	}
	for _, m := range t.Messages() {
		if !m.Delivered {
			violate("%s lands, and %q is shown as not delivered", t.ID, m.Text)
		}
	}
}

func (w *world) checkDeliveredIsTrue() {
	for _, t := range w.state.Tasks {
		for _, m := range t.Messages() {
			if m.Delivered && !slices.Contains(w.read[t.ID], m.Text) {
				violate("%q counts as delivered to %s, which has not read it", m.Text, t.ID)
			}
		}
	}
}

// TestMessagesCostNoAttempt has a worker that needs both of its attempts, and is
// told things and killed all the while.
func TestMessagesCostNoAttempt(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		workers := agents(1)
		workers[0].Goal, workers[0].MaxAttempts = slips, 2
		w := newWorld(planOf(workers...), files{}, seed)
		w.rates.kill, w.troubles = 0.05, 5
		violated := attempt(func() {
			for i := 0; w.troubles > 0 && i < 5; i++ {
				w.send(schedule.Tell{Worker: "w0", Text: "message " + strconv.Itoa(i)}, oneIn(w.rand, 2))
				w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
			}
			w.troubles = 0
			w.process(schedule.Asked{})
		})
		if task := w.state.Task("w0"); violated != "" || !task.Landed() || len(task.Feedback) != 1 {
			t.Fatalf("seed %d: the worker is %s after %d refusals, want landed after 1: %s", seed, task.Status, len(task.Feedback), violated)
		}
	}
}

// A remote job outlives its process, and may have to start over. What it had been given counts as delivered.
func TestAJobThatStartsOverKeepsItsMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(planOf(agents(1)...), files{}, 0)
	w.process(schedule.Asked{Invoked: schedule.Invocation{NoLand: true}})
	started := schedule.JobStarted{ID: "again", Kind: job.Work, Worker: "w0", Attempt: 2}

	for _, fact := range []schedule.Fact{started, schedule.Told{Workers: []string{"w0"}, Text: "no globals"}, schedule.Delivered{Job: started.ID, Message: "m1"}} {
		if err := w.state.Apply(schedule.Event{Fact: fact}); err != nil {
			t.Fatal(err)
		}
	}

	if briefed := w.state.Describe(started.ID).Briefing.Messages; len(briefed) != 1 {
		t.Errorf("it is briefed with %v", briefed)
	}
}
