package sim

import (
	"github.com/orch/orch/internal/run/schedule"
)

// preparePush finds, now and then, that a teammate has added to a branch.
func (w *world) preparePush(e schedule.PreparePush) schedule.PushPrepared {
	push := schedule.PushPrepared{PreparePush: e}
	if w.pullRequest == nil || !w.chance(0.5) {
		return push
	}
	const file, content = "theirs", "by a teammate"
	theirs, own := w.git.commit(w.pullRequest.files.with(file, content), w.pullRequest), w.git.byID[e.Commit]
	push.Tip, push.Shared = theirs.Commit, true
	if oneIn(w.rand, 4) {
		push.Obstacle = "it conflicts"
	} else {
		push.Merged = w.keep(w.git.commit(own.files.with(file, content), theirs, own)).Snapshot
	}
	return push
}

// checkPushes holds that each branch has been looked at, and that what goes on top of a teammate's work has passed.
func (w *world) checkPushes(whole string) {
	parts := w.state.Stack
	if !w.state.ProposedAs.Stack {
		parts = []schedule.Part{{Head: w.git.byID[whole].Snapshot}}
	}
	for _, part := range parts {
		switch push := w.state.PreparedPush(part.Worker, part.Head.Commit); {
		case push.Commit == "" || push.Obstacle != "":
			violate("%+v is pushed as %+v", part, push)
		case push.Shared:
			w.checkValidated(w.git.byID[push.Merged.Commit])
		}
	}
}
