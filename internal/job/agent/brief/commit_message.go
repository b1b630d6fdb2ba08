package brief

import (
	"context"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// gatherSubjects reads the repository's style, for an agent that is to word a commit.
func (b *Brief) gatherSubjects(ctx context.Context) {
	if w := b.job.Worker; b.job.Kind == job.Work && w.Archetype.Writes() && w.Run == "" && b.job.Target != "" {
		b.subjects, _ = git.At(b.dir).RecentSubjects(ctx, b.job.Target) // it can do without
	}
}

func (p *prompt) commitMessage() {
	if w := p.job.Worker; p.job.Kind != job.Work || !w.Archetype.Writes() || w.Run != "" {
		return
	}
	p.section("The commit message", p.roleFile("parts/commit"))
	p.style()
	if last := p.job.Briefing.CommitMessage; last != "" {
		p.paragraph("This message stands unless you give another:")
		p.fenced("", last)
	}
}

func (p *prompt) style() {
	if prefix := p.job.Worker.CommitPrefix; prefix != "" {
		p.list("The subject starts with:", quoted([]string{prefix}))
	}
	p.list("The latest subjects in this repository:", text.Each(p.subjects, func(s string) string { return text.Clip(text.Line(s), 120) }))
}

// reword is the whole brief of an agent that is asked only for another commit message.
func (p *prompt) reword() {
	refused := p.job.Briefing.Refused
	p.paragraph(p.roleFile("parts/reword"))
	p.section("The task that was done", title(p.job.Worker))
	p.heading("The message that was refused")
	p.fenced("", refused.Message)
	p.heading("What the hook said")
	p.fenced("", refused.Output)
	p.style()
	p.paragraph(text.After("The commit is made by ", text.Line(refused.Committer)))
	p.section("How to answer", p.roleFile("parts/reword-answer"))
}
