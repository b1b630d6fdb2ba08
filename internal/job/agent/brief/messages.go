package brief

import (
	"fmt"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// Tell adds a message that has come since the job began.
func (b *Brief) Tell(m job.Message) {
	b.job.Briefing.Messages = append(slices.Clip(b.job.Briefing.Messages), m)
}

// Continuation is the prompt for a conversation that has had an earlier job's. It
// leaves out the role and the files, and repeats all that may have changed.
func (b *Brief) Continuation() (string, error) {
	p := &prompt{Brief: b}
	p.paragraph(fmt.Sprintf("You are to go on with your work, as set out below. Your worktree is now `%s`: "+
		"if you knew it by another path, never use that again. Its files may have changed, so read one before you edit it.", b.dir))
	p.task()
	p.plan()
	p.rules()
	p.commitMessage()
	p.reports()
	p.history()
	p.messages()
	p.closing()
	return p.String(), p.err
}

func (p *prompt) messages() {
	told := p.job.Briefing.Messages
	if len(told) == 0 {
		return
	}
	if p.job.Kind == job.Review || p.job.Kind == job.Consult {
		p.section("Messages to the worker", "These were sent after the task was written, and amend it. Judge the work by them too.")
	} else {
		p.section("Messages for you", "These were sent after your task was written, oldest first. Where they differ from it, follow them. They do not change your scope.")
	}
	p.paragraph(bullets(text.Each(told, func(m job.Message) string { return m.Text })))
}
