package brief

import (
	"fmt"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

func (p *prompt) comments() {
	told := p.job.Briefing
	if len(told.EarlierComments) > 0 {
		p.section("Earlier review comments", "You have dealt with these. Do not undo that. Their line numbers are out of date.")
	}
	for _, c := range told.EarlierComments {
		c.Quote = ""
		p.comment(c)
	}
	if len(told.Comments) > 0 {
		p.section("Review comments to address", p.roleFile("parts/comments"))
	}
	for _, c := range told.Comments {
		p.comment(c)
	}
}

// comment fences what the person wrote, so that none of it reads as a part of the brief.
func (p *prompt) comment(c job.Comment) {
	p.paragraph(fmt.Sprintf("### Comment %d, on %s%s", c.Number, c.Place(), text.After(", by ", text.Line(c.Author))))
	if c.Quote != "" {
		p.paragraph("The lines:")
		p.fenced("", c.Quote)
		p.paragraph("The comment:")
	}
	p.fenced("", c.Text)
}
