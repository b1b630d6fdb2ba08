package serve

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/ui/diffview"
)

// state is all that the page shows.
type state struct {
	diffview.Page
	Workers map[string]standing `json:"workers"`
	// Lands says that a process drives the run, and lands what passes.
	Lands   bool   `json:"lands,omitempty"`
	Trouble string `json:"trouble,omitempty"`
	// Version differs for states that differ in the above.
	Version string `json:"version"`
	// Drafts come with the page alone; after that it knows them best.
	Drafts []draft `json:"drafts,omitempty"`
}

// standing is what the page needs to offer verdicts on a worker.
type standing struct {
	shownWork
	// Busy says that the worker has yet to finish its next work.
	Busy     bool      `json:"busy,omitempty"`
	Approved bool      `json:"approved,omitempty"`
	Takes    []verdict `json:"verdicts_taken,omitempty"`
}

// shownWork names a worker's work. Job is for a worker that writes nothing, and so has no tree of its own.
type shownWork struct {
	Tree string `json:"tree,omitempty"`
	Job  job.ID `json:"job,omitempty"`
}

func workOf(t *schedule.Task) shownWork {
	if t.Work == nil {
		return shownWork{}
	}
	return shownWork{t.Result().Tree, t.Work.ID}
}

func standingOf(run *store.Run, t *schedule.Task) standing {
	stage := t.Current().Stage
	s := standing{shownWork: workOf(t), Approved: t.HasApproval()}
	s.Busy = t.Status == schedule.TaskRunning || t.Status == schedule.TaskPlanned && stage != schedule.StageFinished
	offer := func(v verdict, useful bool) {
		if _, err := run.Grant(v.request(t.ID, s.Tree, "")); useful && err == nil {
			s.Takes = append(s.Takes, v)
		}
	}
	offer(approve, !s.Busy && !s.Approved)
	offer(pick, !s.Busy && t.Work.Passed() && t.Group != nil && t.Group.Chosen != t)
	offer(revise, true)
	offer(reject, !s.Busy && t.Status != schedule.TaskFailed)
	return s
}

func (s *server) open() (*store.Run, error) { return store.Of(s.repo).Open(s.runID) }

func (s *server) state(ctx context.Context) (*state, error) {
	run, err := s.open()
	if err != nil {
		return nil, err
	}
	if err := run.Observe(ctx, s.repo); err != nil {
		return nil, err
	}
	s.drawing.Lock()
	defer s.drawing.Unlock()
	page, err := s.cache.Page(ctx, s.repo, diffview.OfRun(run))
	if err != nil {
		return nil, err
	}
	now := &state{Page: page, Workers: map[string]standing{}}
	now.Lands = run.Standing() == schedule.StatusRunning && !run.Invoked.NoLand && run.Invoked.Through == ""
	_, now.Trouble = s.news()
	for _, c := range page.Changes {
		now.Workers[c.Name] = standingOf(run, run.Task(c.Name))
	}
	// The changes name their drawings by what is in them.
	bare := *now
	bare.Drawings = nil
	sum := sha256.New()
	err = json.NewEncoder(sum).Encode(bare)
	now.Version = hex.EncodeToString(sum.Sum(nil))
	return now, err
}

func (s *server) page(w http.ResponseWriter, r *http.Request) error {
	now, err := s.state(r.Context())
	if err != nil {
		return err
	}
	if now.Drafts, err = s.drafts.all(); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return diffview.WriteServedHTML(w, s.runID, now)
}

// stateWanted asks for the first state that is not the version After, without the drawings that the page Has.
type stateWanted struct {
	After string   `json:"after"`
	Has   []string `json:"has"`
}

// lookAgain is how often the files of a worker that is at work are read. Its edits are no events.
const lookAgain = 3 * time.Second

func (s *server) nextState(w http.ResponseWriter, r *http.Request) error {
	wanted, err := decode[stateWanted](r)
	if err != nil {
		return err
	}
	for {
		changed, _ := s.news()
		now, err := s.state(r.Context())
		if err != nil {
			return err
		}
		if now.Version != wanted.After {
			for _, drawing := range wanted.Has {
				delete(now.Drawings, drawing)
			}
			w.Header().Set("Content-Type", "application/json")
			return json.NewEncoder(w).Encode(now)
		}
		var later <-chan time.Time
		if now.Run.Status == schedule.StatusRunning {
			later = time.After(lookAgain)
		}
		select {
		case <-changed:
		case <-later:
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

// news returns a channel that is closed at the next change, and the present trouble.
func (s *server) news() (changed <-chan struct{}, trouble string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed, s.trouble
}

func (s *server) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *server) setTrouble(trouble string) {
	s.mu.Lock()
	s.trouble = trouble
	s.mu.Unlock()
	s.announce()
}
