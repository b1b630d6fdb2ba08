package planner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// showStop prints all that the person is asked to approve.
func (p *progress) showStop(ctx context.Context, w *schedule.Task) error {
	screen := text.ScreenOf(p.Out)
	fmt.Fprintf(p.Out, "\n%s\n", screen.Paint(text.Bold, "For your approval: "+w.ID))
	if w.Report.Summary != "" {
		fmt.Fprintf(p.Out, "\n%s\n", screen.Hang("", text.Block(w.Report.Summary)))
	}
	switch p.current.Returns {
	case returnsAnalysis:
		p.showAnalysis()
	case returnsRevision:
		p.showRevision()
	}
	written, err := p.written(ctx, w)
	if err != nil {
		return err
	}
	for _, d := range written {
		fmt.Fprintf(p.Out, "\n%s\n\n%s\n", screen.Paint(text.Bold, "── "+text.Path(d.path)), strings.TrimSpace(d.text))
	}
	if p.result == nil || p.current.Returns == "" {
		return nil
	}
	p.shown = p.result
	fmt.Fprintln(p.Out)
	return p.Describe(ctx, p.Out, p.result)
}

func (p *progress) showList(heading string, items []string) {
	if len(items) == 0 {
		return
	}
	screen := text.ScreenOf(p.Out)
	fmt.Fprintf(p.Out, "\n%s\n", heading)
	for _, item := range items {
		fmt.Fprintln(p.Out, screen.Hang("  - ", text.Block(strings.TrimSpace(item))))
	}
}

func (p *progress) showAnalysis() {
	a, why := p.analysis, p.analysis.Reason
	if p.Scale != "" {
		why = "You chose it with --scale."
	}
	fmt.Fprintf(p.Out, "\n%s\n", text.ScreenOf(p.Out).Hang("Scale: ", strings.TrimSpace(a.Scale+". "+text.Line(why))))
	p.showList("Evidence", a.Evidence)
	p.showList("Acceptance criteria", a.AcceptanceCriteria)
	p.showList("Non-goals", a.NonGoals)
	p.showList("Lasting choices", a.LastingChoices)
	p.showList("Open questions", a.OpenQuestions)
}

func (p *progress) askVerdict(ctx context.Context, w *schedule.Task) (schedule.Request, error) {
	approve := schedule.Approve{Worker: w.ID, Tree: w.Result().Tree}
	if p.Yes {
		return approve, nil
	}
	reply, err := p.ask(ctx, "Type y to approve, q to leave it for later, or what to answer or change.")
	switch strings.ToLower(reply) {
	case "":
		return nil, err
	case "y", "yes":
		return approve, nil
	case "n", "no":
		if reply, err = p.ask(ctx, "What should change? Type q to leave it for later."); reply == "" {
			return nil, err
		}
	}
	return schedule.Answer{Worker: w.ID, Text: reply}, nil
}

func (p *progress) askQuestion(ctx context.Context, w *schedule.Task) (schedule.Request, error) {
	reply, err := p.ask(ctx, fmt.Sprintf("%s asks: %s\nType your answer, or q to leave it for later.", w.ID, text.Block(w.Detail)))
	if reply == "" {
		return nil, err
	}
	return schedule.Answer{Worker: w.ID, Text: reply}, nil
}

// ask returns a line that the person types, or "" if there is nobody, or they leave.
func (p *Planner) ask(ctx context.Context, question string) (string, error) {
	if p.In == nil {
		return "", nil
	}
	fmt.Fprintf(p.Out, "\n%s\n", question)
	for {
		fmt.Fprint(p.Out, "> ")
		var line string
		// A read from a terminal cannot be cancelled, but orch ends if ctx has.
		read := make(chan error, 1)
		go func() {
			var err error
			line, err = p.In.ReadString('\n')
			read <- err
		}()
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case err := <-read:
			if reply := strings.TrimSpace(line); errors.Is(err, io.EOF) || strings.EqualFold(reply, "q") {
				return "", nil
			} else if reply != "" || err != nil {
				return reply, err
			}
		}
	}
}
