package job

import (
	"fmt"
	"strings"

	"github.com/orch/orch/internal/text"
)

func (v Violation) String() string {
	if v.Pattern == "" {
		return fmt.Sprintf("%s (%s)", text.Path(v.Path), v.Rule)
	}
	return fmt.Sprintf("%s (%s: %s)", text.Path(v.Path), v.Rule, v.Pattern)
}

// DescribeViolations names the first violation on the first line, and as many
// of the others below it as are of use as feedback.
func DescribeViolations(violations []Violation) string {
	const most = 50
	description := violations[0].String()
	if len(violations) > 1 {
		description += fmt.Sprintf(" and %d more", len(violations)-1)
	}
	lines := []string{description}
	for _, v := range violations[1:min(len(violations), most)] {
		lines = append(lines, v.String())
	}
	return strings.Join(lines, "\n")
}

func (f Finding) String() string {
	switch {
	case f.File == "":
		return f.Summary
	case f.Line == 0:
		return fmt.Sprintf("%s: %s", text.Path(f.File), f.Summary)
	}
	return fmt.Sprintf("%s:%d: %s", text.Path(f.File), f.Line, f.Summary)
}
