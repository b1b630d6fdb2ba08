package brief

import (
	"context"
	"fmt"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// candidate is one of the changes that a picker chooses among.
type candidate struct {
	Number int `json:"number"`
	job.Candidate
	Diff string `json:"diff"`
}

func (b *Brief) gatherCandidates(ctx context.Context) error {
	all := b.job.Briefing.Candidates
	for i, c := range all {
		diff, err := cutDiff(ctx, diffBudget/len(all), b.dir, c.Base, c.Commit)
		if err != nil {
			return err
		}
		b.candidates = append(b.candidates, candidate{Number: i + 1, Candidate: c, Diff: diff})
	}
	return nil
}

func (p *prompt) compare() {
	for _, c := range p.candidates {
		p.heading(fmt.Sprintf("Candidate %d", c.Number))
		p.paragraph(blockquote(c.Summary))
		p.list("It has passed:", quoted(text.Each(c.Checks, func(check job.CheckResult) string { return check.Command })))
		p.fenced("diff", c.Diff)
	}
}
