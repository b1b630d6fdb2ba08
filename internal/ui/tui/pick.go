package tui

import (
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// openPick asks whether to pick t, if it can be picked.
func (m *model) openPick(t *schedule.Task) {
	pick := schedule.Pick{Worker: t.ID, Tree: t.Result().Tree}
	_, refused := m.Run.Grant(pick)
	switch seen, _ := m.Run.Seen(); {
	case refused != nil:
		m.notice = text.Line(refused.Error())
	case t.ChangedSince(seen[t.ID]):
		m.notice = t.ID + " has changed since you looked: d shows it."
	default:
		m.chosen, m.prompt = t.ID, &prompt{to: t.ID, approval: pick, question: "Pick " + t.ID + ", and set the others aside?"}
	}
}
