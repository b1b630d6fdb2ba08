package brief

import "context"

// gatherBeneath reads what has changed beneath the work that the job goes on from.
func (b *Brief) gatherBeneath(ctx context.Context) (err error) {
	if from := b.job.Briefing.WrittenOn; from != "" && from != b.job.Start {
		b.beneath, err = cutDiff(ctx, fileDiffBudget, b.dir, from, b.job.Start)
	}
	return err
}

func (p *prompt) workSoFar() {
	if p.job.Carry.Commit == "" {
		return
	}
	p.section("Work so far", "The worktree already holds the last attempt's changes, less any that were out of scope. See `git status` and `git diff HEAD`, and go on from there.")
	if p.job.Briefing.TaskChanged {
		p.paragraph("The task has been reworded since. Keep what still fits it, and take out what does not.")
	}
	if p.beneath != "" {
		p.section("What has changed beneath your work", "Others have made these changes since you started, and the worktree holds them. Fit your work to them, and rewrite no more than that takes.")
		p.fenced("diff", p.beneath)
	}
}
