package serve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/orch/orch/internal/run/control"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

// verdict is what a button of the page says about one worker.
type verdict string

const (
	approve verdict = "approve"
	revise  verdict = "revise"
	reject  verdict = "reject"
	pick    verdict = "pick"
)

// request is nil for a word that is no verdict.
func (v verdict) request(worker, tree, text string) schedule.Request {
	return map[verdict]schedule.Request{
		approve: schedule.Approve{Worker: worker, Tree: tree},
		revise:  schedule.Revise{Worker: worker, Tree: tree, Text: text},
		pick:    schedule.Pick{Worker: worker, Tree: tree},
		reject:  schedule.Reject{Worker: worker, Tree: tree, Text: text},
	}[v]
}

type givenVerdict struct {
	shownWork
	Verdict verdict `json:"verdict"`
	Worker  string  `json:"worker"`
	Text    string  `json:"text"`
}

func (s *server) sendVerdict(ctx context.Context, given givenVerdict) error {
	run, err := s.open()
	if err != nil {
		return err
	}
	t, request := run.Task(given.Worker), given.Verdict.request(given.Worker, given.Tree, given.Text)
	switch {
	case request == nil || given.Verdict == revise: // the page revises with a round
		return fmt.Errorf("%q is no verdict of the page's", given.Verdict)
	case t == nil:
		return run.NoSuchWorker(given.Worker)
	case given.Verdict == reject && strings.TrimSpace(given.Text) == "":
		return errors.New("say what is wrong")
	case (given.Tree == "" || !t.Spec.Archetype.Writes()) && given.shownWork != workOf(t): // the run compares a writer's tree
		return fmt.Errorf("%s has changed since you looked", t.ID)
	}
	if err := control.Send(ctx, s.repo, run, request); err != nil {
		return err
	}
	// A run that was stopped for another reason than a verdict is not started by one.
	if given.Verdict != reject && (run.Status == schedule.StatusWaiting || run.Status == schedule.StatusPaused) {
		s.wantDriving()
	}
	return nil
}

func (s *server) sendRound(ctx context.Context, round schedule.SendComments) error {
	run, err := s.open()
	if err != nil {
		return err
	}
	for _, c := range round.Comments {
		if t := run.Task(c.Worker); c.ID == "" || t == nil || c.Tree == "" && workOf(t).Tree != "" {
			return fmt.Errorf("the comment on %s names no work that the run has: delete it", c.Place())
		}
	}
	if err := control.SendComments(ctx, s.repo, run, round); err != nil {
		return err
	}
	if run.Standing() != schedule.StatusRunning {
		s.wantDriving()
	}
	return nil
}

// markSeen notes the tree that the reader has had before them, by worker, as `orch review` does.
func (s *server) markSeen(_ context.Context, trees map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return store.Of(s.repo).New(s.runID).MarkSeen(trees)
}
