package brief

import (
	"context"

	"github.com/orch/orch/internal/job"
)

type earlierPacket struct {
	job.Earlier
	Diff string `json:"diff"`
}

// gatherEarlier reads the work that a follow-up follows. The worktree holds it
// even where the commits that first held it are gone, so the job can do without.
func (b *Brief) gatherEarlier(ctx context.Context) {
	earlier := b.job.Briefing.Follows
	if earlier == nil {
		return
	}
	b.earlier = &earlierPacket{Earlier: *earlier}
	if earlier.Commit == "" {
		return
	}
	var err error
	if b.earlier.Diff, err = cutDiff(ctx, fileDiffBudget, b.dir, earlier.Base, earlier.Commit); err != nil {
		b.warnf("the diff of %s was left out of the brief of %s: %v", earlier.Worker, b.job.Worker.ID, err)
	}
}

func (p *prompt) followUp() {
	if p.earlier == nil {
		return
	}
	p.section("The task follows up on "+p.earlier.Worker, "That one is done, and the worktree holds its work. It was asked for in these words:")
	p.paragraph(blockquote(p.earlier.Goal))
	p.fenced("diff", p.earlier.Diff)
}
