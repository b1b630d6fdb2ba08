package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// refuse says why a move may not happen: its findings, or the error that kept
// orch from knowing. With neither, it lets the move pass.
func (h hook) refuse(m move, findings []finding, cause error, advice string) error {
	if len(findings) == 0 && cause == nil {
		return nil
	}
	fmt.Fprintf(h.stderr, "orch: refused to move %s.\n", text.Line(m.branch))
	fmt.Fprint(h.stderr, describe(text.ScreenOf(h.stderr), findings...))
	if cause != nil {
		fmt.Fprintf(h.stderr, "It cannot tell whether the work is in scope: %s\n", text.Block(cause.Error()))
	}
	if advice != "" {
		fmt.Fprintln(h.stderr, advice)
	}
	if !m.onServer {
		fmt.Fprintln(h.stderr, "To let it through all the same, repeat the command with ORCH_GUARD=off.")
	}
	return ErrRefused
}

func describe(screen text.Screen, findings ...finding) (list string) {
	for _, f := range findings {
		list += fmt.Sprintf("%s has %s (scope: %s):\n%s", text.Line(f.Subject), text.Count(len(f.Violations), "violation"),
			text.Line(f.Source), listViolations(screen, f.Violations, f.Scope))
	}
	return list
}

// warn names violations that pass because it is too late to stop them.
func (h hook) warn(ctx context.Context, m move, v verdict) {
	if len(m.trusted) == 0 || !v.builtOnTrusted {
		return
	}
	m.trusted = nil
	if v, _ := h.judge(ctx, m); len(v.findings) > 0 {
		fmt.Fprintf(h.stderr, "orch: warning: this work may enter %s only because it is already upstream, or on another protected branch.\n", text.Line(m.branch))
		fmt.Fprint(h.stderr, describe(text.ScreenOf(h.stderr), v.findings...))
	}
}

// refusal is the last move of a local branch that was refused. Git may have left
// its files staged, with no trace of where they came from.
type refusal struct {
	Old, New string
	Findings []finding
	Advice   string
}

func (g *guard) refusalFile() string { return filepath.Join(g.repo.CommonDir, "orch", "refused.json") }

func (h hook) remember(r refusal) {
	if content, err := json.Marshal(r); err == nil && len(r.Findings) > 0 {
		_ = writeFile(h.refusalFile(), content, 0o644) // the refusal stands either way
	}
}

// leftStaged returns the last refusal, cut down to the writes that m repeats.
func (h hook) leftStaged(ctx context.Context, m move) (last refusal, repeated bool) {
	content, _ := os.ReadFile(h.refusalFile())
	_ = json.Unmarshal(content, &last) // there may have been none
	if last.Old != m.old {
		return last, false
	}
	written, err := h.changedPaths(ctx, m.old, m.new)
	otherwise, gone := h.changedPaths(ctx, last.New, m.new)
	if cmp.Or(err, gone) != nil {
		return last, false
	}
	var v verdict
	for _, f := range last.Findings {
		f.Violations = slices.DeleteFunc(f.Violations, func(v merge.Violation) bool { return !written[v.Path] || otherwise[v.Path] })
		v.add(f)
	}
	last.Findings = v.findings
	if last.Advice == restored {
		last.Advice = ""
	}
	return last, len(last.Findings) > 0
}
