package guard

import (
	"fmt"
	"io"
	"strings"

	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/merge"
)

// OK reports whether the branch passes. Under strict, one with no scope does not.
func (r Result) OK(strict bool) bool {
	return len(r.Violations)+len(r.Refusals) == 0 && (r.Source != "" || !strict)
}

const howToScope = " Give it one with --allow and --forbid, or under guard.branches in .orch/config.yaml."

// Summary is the result in one sentence.
func (r Result) Summary() string {
	branch, source := text.Line(r.Branch), text.Line(r.Source)
	switch {
	case r.Source == "" && len(r.Refusals) > 0:
		return branch + " has no scope, but a run would refuse it."
	case r.Source == "" && r.MergeBase != "":
		return branch + " has no scope, and writes nothing that is forbidden to every branch." + howToScope
	case r.Source == "":
		return branch + " has no scope, so nothing was checked." + howToScope
	case len(r.Violations) == 0 && len(r.Refusals) > 0:
		return fmt.Sprintf("%s is in scope, but a run would refuse it (scope: %s).", branch, source)
	case len(r.Violations) == 0:
		return fmt.Sprintf("%s is in scope: %s changed against %s (scope: %s).", branch, text.Count(len(r.Files), "file"), text.Line(r.Base), source)
	}
	return fmt.Sprintf("%s has %s against %s (scope: %s).", branch, text.Count(len(r.Violations), "violation"), text.Line(r.Base), source)
}

// WriteText writes the result for a person.
func (r Result) WriteText(w io.Writer) error {
	refusals := text.Each(r.Refusals, func(refusal gate.Refusal) string {
		return "  " + strings.ReplaceAll(text.Block(refusal.Detail), "\n", "\n  ") + "\n"
	})
	_, err := fmt.Fprint(w, r.Summary(), "\n", listViolations(text.ScreenOf(w), r.Violations, r.Inspect.Scope), strings.Join(refusals, ""))
	return err
}

func listViolations(screen text.Screen, violations []merge.Violation, scope merge.Scope) string {
	var rows [][]string
	allowed := ""
	for _, v := range violations {
		rule := screen.Paint(text.Red, v.Rule)
		if v.Pattern != "" {
			rule += " by " + text.Path(v.Pattern)
		}
		rows = append(rows, []string{text.Path(v.Path), rule, screen.Paint(text.Faint, text.ShortID(v.Commit))})
		if v.Rule == merge.RuleOutsideAllowed && len(scope.Allowed) > 0 {
			allowed = "  Allowed: " + text.Line(text.List(scope.Allowed, 10)) + "\n"
		}
	}
	return table(rows) + allowed
}

// table aligns and indents rows.
func table(rows [][]string) string {
	return strings.Join(text.Each(text.Columns(rows), func(line string) string { return "  " + line + "\n" }), "")
}

// WriteJSON writes the result as one object.
func (r Result) WriteJSON(w io.Writer, strict bool) error {
	type violation struct {
		Path    string `json:"path"`
		Rule    string `json:"rule"`
		Pattern string `json:"pattern"`
		Commit  string `json:"commit"`
	}
	violations := text.Each(r.Violations, func(v merge.Violation) violation { return violation(v) })
	return text.WriteJSON(w, struct {
		OK         bool           `json:"ok"`
		Branch     string         `json:"branch"`
		Base       string         `json:"base"`
		MergeBase  string         `json:"merge_base"`
		Scope      string         `json:"scope"`
		Violations []violation    `json:"violations"`
		Refusals   []gate.Refusal `json:"refusals,omitempty"`
	}{r.OK(strict), r.Branch, r.Base, r.MergeBase, r.Source, violations, r.Refusals})
}

// WriteGitHub writes the result as annotations of a GitHub Actions workflow.
func (r Result) WriteGitHub(w io.Writer, strict bool) error {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, v := range r.Violations {
		fmt.Fprintf(&out, "::error file=%s,title=%s::%s\n", property.Replace(v.Path), property.Replace("orch: "+v.Rule), data.Replace(explain(v)))
	}
	for _, refusal := range r.Refusals {
		fmt.Fprintf(&out, "::error title=%s::%s\n", property.Replace("orch: "+refusal.Gate), data.Replace(text.Block(refusal.Detail)))
	}
	switch {
	case r.Source != "":
		out.WriteString("orch: ") // so that no branch's name starts a line, as a command would
	case strict:
		out.WriteString("::error::")
	default:
		out.WriteString("::notice::")
	}
	_, err := fmt.Fprintln(w, out.String()+data.Replace(r.Summary()))
	return err
}

func explain(v merge.Violation) string {
	why := map[string]string{
		merge.RuleForbidden:      "is forbidden by " + text.Path(v.Pattern),
		merge.RuleOutsideAllowed: "matches no allowed pattern",
		merge.RuleSymlink:        "is a symlink that leads out of the repository or into .git",
		merge.RuleCaseCollision:  "differs from another path only by case",
		ruleReadOnly:             "was changed by a worker that may only read",
	}[v.Rule]
	if v.Commit != "" {
		why += " (commit " + text.ShortID(v.Commit) + ")"
	}
	return text.Path(v.Path) + " " + why
}
