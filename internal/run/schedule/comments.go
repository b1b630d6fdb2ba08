package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// MaxRoundBytes limits the texts and quotes of one [SendComments], all of which go into briefs.
const MaxRoundBytes = 1 << 20

// SendComments is one round of review. Each worker that gets a comment is sent back, with
// all of its attempts. If one comment cannot be delivered, none is. Those whose ID the run
// has had are left out, so a round is safe to send again.
type SendComments struct {
	Comments []Comment `json:"comments"`
}

// Comment is one comment of a round.
type Comment struct {
	job.Comment
	// Worker gets the comment. If it is empty, the [State.Owner] of the file does.
	Worker string `json:"worker,omitempty"`
	// Tree, if given, is what the person saw: the worker's work, or the merged result.
	// If that has changed since, the round is refused.
	Tree string `json:"tree,omitempty"`
}

func (r SendComments) grant(s *State) ([]Fact, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	had, number := s.commentIDs()
	_, merged := s.Accepted()
	byTask := map[*Task][]job.Comment{}
	for _, c := range r.Comments {
		if c.ID != "" && had[c.ID] {
			continue
		}
		t, err := s.recipient(c, merged.Tree)
		if err != nil {
			return nil, fmt.Errorf("the comment on %s: %w", c.Place(), err)
		}
		number++
		c.Number, had[c.ID] = number, true
		byTask[t] = append(byTask[t], c.Comment)
	}
	p := pass{State: s}
	p.refuseAll(text.Each(where(s.order, func(t *Task) bool { return byTask[t] != nil }), func(t *Task) Refused {
		detail := "sent back with " + text.Count(len(byTask[t]), "comment")
		return Refused{Worker: t.ID, Reason: job.ReasonReview, Detail: detail, Comments: byTask[t], Retry: true, ByPerson: true}
	}))
	return p.Decisions, nil
}

func (r SendComments) check() error {
	size := 0
	for _, c := range r.Comments {
		size += len(c.Text) + len(c.Quote)
		switch {
		case strings.TrimSpace(c.Text) == "":
			return fmt.Errorf("the comment on %s has no text", c.Place())
		case c.Line < 0, c.Line > 0 && c.File == "", c.EndLine != 0 && (c.Line == 0 || c.EndLine < c.Line):
			return fmt.Errorf("lines %d to %d of %q are no place for a comment", c.Line, c.EndLine, c.File)
		}
	}
	switch {
	case len(r.Comments) == 0:
		return errors.New("the round has no comments")
	case size > MaxRoundBytes:
		return fmt.Errorf("the round has %s of text, and the limit is %s: send it in parts", text.Bytes(int64(size)), text.Bytes(MaxRoundBytes))
	}
	return nil
}

// commentIDs returns the IDs of the comments that the run has had, and how many those are.
func (s *State) commentIDs() (ids map[string]bool, count int) {
	ids = map[string]bool{}
	for _, t := range s.tasks {
		for _, refused := range all[Refused](t.history) {
			for _, c := range refused.Comments {
				ids[c.ID], count = true, count+1
			}
		}
	}
	return ids, count
}

// recipient returns the task that c goes to. merged is the tree of the merged result.
func (s *State) recipient(c Comment, merged string) (*Task, error) {
	if c.Worker == "" {
		owner := s.Owner(c.File)
		if owner == nil {
			return nil, cmp.Or(s.checkOpen(), errors.New("it is about no one worker's work that has yet to land; name a worker"))
		}
		c.Worker = owner.ID
	}
	if c.Tree == merged {
		c.Tree = ""
	}
	t, err := s.subject(c.Worker, c.Tree)
	if err != nil {
		return nil, err
	}
	return t, t.checkRefusable(true)
}

// Owner returns the worker that answers for a file: of those with work that has not landed, the
// last that wrote it, or else the last that may. For "" it is the only such worker. It is nil
// if there is none, and if candidates that are yet to be picked from share the file.
func (s *State) Owner(file string) *Task {
	c := chain{{}}
	for _, t := range s.order {
		if t.Work != nil && t.Spec.Archetype.Writes() && !t.Landed() {
			c = append(c, link{task: t})
		}
	}
	// Work that has failed is in no result that the person can have read.
	standing := where(c, func(l link) bool { return l.task == nil || !l.task.lost() })
	owner := cmp.Or(chain(standing).owner(file), c.owner(file))
	if owner != nil && owner.competes() && len(owner.Group.open()) > 1 {
		return nil
	}
	return owner
}

// SentComment is a comment that a worker has been given, and what has come of it.
type SentComment struct {
	job.Comment
	// On is the job whose work the comment is about.
	On *Job
	// Rework is the first attempt since then that passed its scope and checks, or nil.
	Rework *Job
	// Reply is the worker's own word on the comment, up to Rework. It is nil if there was none.
	Reply *job.Disposition
}

// Comments returns all that t has been given, oldest first.
func (t *Task) Comments() []SentComment {
	var sent []SentComment
	var work *Job
	open := 0 // sent[open:] have no Rework
	for _, f := range t.history {
		switch f := f.(type) {
		case Refused:
			for _, c := range f.Comments {
				sent = append(sent, SentComment{Comment: c, On: work})
			}
		case jobEnded:
			if !f.Kind.GatesWork() {
				continue
			}
			work = f.Job
			// Work that ended just as it was outdated counts only once it is replayed.
			noteReplies(sent[open:], slices.Concat(t.original(work).Result.Report.Dispositions, f.Result.Report.Dispositions))
			for ; f.Passed() && open < len(sent); open++ {
				sent[open].Rework = work
			}
		}
	}
	return sent
}

// noteReplies gives each of comments, which are in order of number, its reply.
func noteReplies(comments []SentComment, replies []job.Disposition) {
	for _, reply := range replies {
		if i, found := slices.BinarySearchFunc(comments, reply.Comment(), func(c SentComment, number int) int { return c.Number - number }); found {
			comments[i].Reply = &reply
		}
	}
}

// commentsToTell returns the comments that the task's next attempt is to address, and
// those that it has addressed and must not undo.
func (t *Task) commentsToTell() (open, earlier []job.Comment) {
	carried := t.carry().Commit != ""
	for _, c := range t.Comments() {
		if c.Rework != nil && carried {
			earlier = append(earlier, c.Comment)
		} else {
			open = append(open, c.Comment)
		}
	}
	return open, earlier
}

// isRound reports whether f is a task's share of a [SendComments].
func isRound(f taskFact) bool {
	refused, ok := f.(Refused)
	return ok && len(refused.Comments) > 0
}

// HasApproval reports whether a person has accepted the task's work as it is now.
func (t *Task) HasApproval() bool { return t.Current().stands() && t.approved() }
