package pulls

import (
	"fmt"
	"slices"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/text"
)

// view is a pull request as it was last seen. Its Head and BaseTip are what git
// has fetched, and its Checks are those of that Head.
type view struct {
	forge.Activity
	// Behind says that Head lacks BaseTip.
	Behind bool
	// HasResult says that Head holds the commit of the round under way.
	HasResult bool
}

// limits are what the person has asked for.
type limits struct {
	rounds    int
	budgetUSD float64 // 0 is no limit
	// last, if set, is the number of the one round that is asked for. It is not held
	// to rounds, and leaves the base alone.
	last int
	// afresh, if set, is the number of a round that may have what was tried before
	// and not addressed. Any earlier round is given up.
	afresh int
	// followUp, if set, is all that the round is for.
	followUp *FollowUp
}

// step is what to do next: one of the following types.
type step any

type (
	// begin opens a round.
	begin struct{ round round }
	// restart moves the round onto a head that somebody has pushed.
	restart struct{ head string }
	// work takes the round's run as far as it goes.
	work struct{}
	// push adds the round's commit to the branch.
	push struct{}
	// finish ends the round, and drop gives it up.
	finish struct{}
	drop   struct{ why string }
	// post posts the first reply, unless that is there.
	post struct{ there bool }
	// call stops for a person.
	call struct{ why string }
	// idle is for when there is nothing to do until something changes.
	idle struct{}
	// end is for a pull request that is merged or closed.
	end struct{}
)

// next decides. It changes nothing and has no memory but r, so following goes on
// from any record that was saved.
func (r record) next(v view, l limits) step {
	switch {
	case len(r.Replies) > 0 && v.State != forge.Closed:
		return post{there: slices.Contains(marks(v.Threads), r.Replies[0].Mark)}
	case r.Round != nil && r.Round.Number < l.afresh && !v.HasResult:
		return drop{"--fresh starts over"}
	case r.Round != nil && r.Round.next(v) == push{} && l.followUp != nil && !l.followUp.Push:
		return idle{}
	case r.Round != nil:
		return r.Round.next(v)
	case v.State != forge.Open:
		return end{}
	case l.last > 0 && r.Begun >= l.last:
		return idle{}
	}
	due := r.due(v, l)
	switch {
	case due == nil:
		return idle{}
	case l.budgetUSD > 0 && l.budgetUSD-r.CostUSD <= spent:
		return call{fmt.Sprintf("more is to do, but the budget is spent (%s of it on rounds): raise --budget to go on", text.Dollars(r.CostUSD))}
	case l.last == 0 && r.Counted >= l.rounds:
		return call{fmt.Sprintf("more is to do after %s: take over, or raise --rounds to go on", text.Count(r.Counted, "round"))}
	}
	return begin{*due}
}

func (r round) next(v view) step {
	switch {
	case r.Result != nil && (r.Result.Commit == "" || v.HasResult):
		return finish{}
	case v.State != forge.Open:
		return drop{"the pull request is no longer open"}
	case r.Head != v.Head && (r.Base != "" || r.Start != r.Head):
		return drop{"somebody has pushed, so the base is merged in anew"}
	case r.Head != v.Head:
		return restart{v.Head}
	case r.Result == nil:
		return work{}
	}
	return push{}
}

// due returns the round that the pull request needs, or nil.
func (r record) due(v view, l limits) *round {
	again := r.Begun < l.afresh
	done := r.done(v, again)
	due := round{Number: r.Begun + 1, Head: v.Head, Start: v.Head, Items: openItems(v, done)}
	// A push starts CI over, and may dismiss an approval.
	disturbs := v.Approved || slices.ContainsFunc(v.Checks, func(c forge.Check) bool { return c.Pending })
	switch {
	case l.followUp != nil:
		due.Items = []item{l.followUp.item()}
	case r.Broken != nil && r.Broken.Head == v.Head:
		due.Start, due.Items = r.Broken.Commit, []item{{Check: &forge.Check{Name: "validate", Summary: r.Broken.Log}}}
	case len(due.Items) > 0:
	case v.Behind && l.last == 0 && (v.NeedsBase || !disturbs) && (again || r.Unmergeable != v.Head) && !done[keyOf(v.Head, v.BaseTip)]:
		due.Base = v.BaseTip
	default:
		return nil
	}
	return &due
}

// done returns the keys that no new round is to have. With again, those are only what has been addressed.
func (r record) done(v view, again bool) map[string]bool {
	done := map[string]bool{}
	for _, key := range r.Taken {
		done[key] = !again
	}
	for _, mark := range marks(v.Threads) {
		word, keys := readMark(mark)
		for _, key := range keys {
			done[key] = done[key] || word == markAddressed || !again
		}
	}
	return done
}

// The next functions return the record as it is after a step.

func (r record) begun(due round) record {
	r.Round, r.Begun, r.Broken, r.Taken = &due, due.Number, nil, slices.Clip(r.Taken)
	if due.Base != "" {
		r.Taken = append(r.Taken, keyOf(due.Head, due.Base))
		return r
	}
	if due.followsUp() {
		return r
	}
	r.Counted++
	for _, it := range due.Items {
		r.Taken = append(r.Taken, it.Keys...)
	}
	return r
}

func (r record) restarted(head string) record {
	moved := *r.Round
	moved.Head, moved.Start, moved.Result = head, head, nil
	r.Round = &moved
	return r
}

func (r record) worked(got result) record {
	worked := *r.Round
	if got.Waits == "" {
		worked.Result = &got
	}
	r.Round, r.LastRun = &worked, got.Run
	return r
}

// dropped lets a later round have the items of this one.
func (r record) dropped() record {
	keys := slices.Concat(text.Each(r.Round.Items, func(it item) []string { return it.Keys })...)
	r.Taken = slices.DeleteFunc(slices.Clone(r.Taken), func(key string) bool { return slices.Contains(keys, key) })
	return r.ended()
}

func (r record) finished() record {
	r.Replies, r.Broken = r.Round.replies(), r.Round.Result.Broken
	if r.Round.Result.Refusal != "" {
		r.Unmergeable = r.Round.Head
	}
	return r.ended()
}

func (r record) ended() record {
	if got := r.Round.Result; got != nil && got.ByAgent {
		r.Counted++
	}
	r.Round = nil
	return r
}

func (r record) posted() record {
	r.Replies = r.Replies[1:]
	return r
}

// left says what a round that has ended leaves to a person, or is "".
func (r round) left() string {
	var left []string
	for i, it := range r.Items {
		if a := r.Result.Answers[i]; !a.Passed || it.Check != nil && r.Result.Commit == "" {
			left = append(left, it.String())
		}
	}
	return text.Join("", r.Result.Refusal, text.List(left, 5))
}
