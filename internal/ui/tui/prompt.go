package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// prompt is a message or an answer being typed, or an approval to be confirmed.
type prompt struct {
	// to is who it is for.
	to string
	// approval is what y sends; nil if text is being typed.
	approval schedule.Request
	// question is what y answers, if not whether to approve.
	question string
	// label stands before the text, and request wraps it.
	label   string
	request func(typed string) schedule.Request
	typed   []rune
	at      int
}

func answerable(t *schedule.Task) bool {
	return report.Asks(t) || t.Status == schedule.TaskBlocked && t.Reason == job.ReasonApproval
}

// openPrompt turns to the worker at the cursor, or else to the first that waits.
func (m *model) openPrompt(tasks []*schedule.Task, at int) {
	if !answerable(tasks[at]) {
		at = slices.IndexFunc(tasks, answerable)
	}
	if at < 0 {
		m.notice = "No worker waits for an answer."
		return
	}
	t := tasks[at]
	if seen, _ := m.Run.Seen(); t.AwaitsVerdict() && t.ChangedSince(seen[t.ID]) {
		m.chosen, m.notice = t.ID, t.ID+" has changed since you looked: d shows it."
		return
	}
	m.chosen, m.prompt = t.ID, &prompt{to: t.ID, label: "Answer: "}
	m.prompt.request = func(typed string) schedule.Request { return schedule.Answer{Worker: t.ID, Text: typed} }
	if !report.Asks(t) {
		m.prompt.approval = schedule.Approve{Worker: t.ID, Tree: t.Result().Tree}
	}
}

// openMessage asks for the text of tell, if anyone would listen.
func (m *model) openMessage(tell schedule.Tell) {
	if _, err := tell.Listeners(m.Run.State); err != nil {
		m.notice = text.Line(err.Error())
		return
	}
	to := cmp.Or(tell.Worker, "all agents")
	m.chosen = cmp.Or(tell.Worker, m.chosen)
	m.prompt = &prompt{to: to, label: "Tell " + to + ": ", request: func(typed string) schedule.Request {
		tell.Text = typed
		return tell
	}}
}

func (m *model) pressInPrompt(key tea.KeyPressMsg) {
	p, name := m.prompt, key.String()
	approving, typed := p.approval != nil, strings.TrimSpace(string(p.typed))
	switch {
	case approving && name == "y", !approving && name == "enter" && typed != "":
		// Not as a command: the view may close next, and must not take the request with it.
		request := p.approval
		if !approving {
			request = p.request(typed)
		}
		if err := m.Send(request); err != nil {
			m.notice = text.Line(err.Error())
			return
		}
		m.prompt, m.chosen, m.notice = nil, "", "Sent to "+p.to+"."
		if !m.Run.Live && !m.Driving {
			m.notice += " Go on with `" + report.RunCommand(m.Run) + "`."
		}
	case approving, name == "esc":
		m.prompt = nil
	default:
		p.edit(key)
	}
}

func (p *prompt) edit(key tea.KeyPressMsg) {
	from := p.at
	switch key.String() {
	case "left":
		p.at = max(0, p.at-1)
	case "right":
		p.at = min(len(p.typed), p.at+1)
	case "home", "ctrl+a":
		p.at = 0
	case "end", "ctrl+e":
		p.at = len(p.typed)
	case "delete":
		p.erase(p.at, min(len(p.typed), p.at+1))
	case "backspace", "ctrl+h":
		p.erase(max(0, p.at-1), p.at)
	case "ctrl+u":
		p.erase(0, p.at)
	case "ctrl+w":
		for from > 0 && (p.typed[from-1] != ' ' || strings.TrimSpace(string(p.typed[from:p.at])) == "") {
			from--
		}
		p.erase(from, p.at)
	default:
		p.insert(key.Text)
	}
}

func (p *prompt) erase(from, to int) { p.typed, p.at = slices.Delete(p.typed, from, to), from }

// insert types s. p may be nil.
func (p *prompt) insert(s string) {
	if p != nil {
		runes := []rune(text.Line(s))
		p.typed, p.at = slices.Insert(p.typed, p.at, runes...), p.at+len(runes)
	}
}

// line draws the prompt, scrolled so that the caret is in sight.
func (p *prompt) line(s text.Screen) string {
	if p.approval != nil {
		return s.Paint(text.Yellow, cmp.Or(p.question, "Approve "+p.to+"?")) + " y/n"
	}
	label := s.Paint(text.Yellow, p.label)
	before, after := string(p.typed[:p.at]), append(slices.Clone(p.typed[p.at:]), ' ')
	if over := lipgloss.Width(label+before) + 4 - s.Width; over > 0 {
		before = ansi.TruncateLeft(before, over, "…")
	}
	return label + before + lipgloss.NewStyle().Reverse(true).Render(string(after[0])) + string(after[1:])
}
