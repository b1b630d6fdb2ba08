package report

import (
	"path"
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

// allowSteps offers the wider scope under which t's refused work would be in scope, if there is one.
func allowSteps(t *schedule.Task) []Step {
	if t.Status != schedule.TaskFailed || len(t.Violations) == 0 {
		return nil
	}
	var files, dirs []string
	for _, v := range t.Violations {
		if v.Rule != string(scope.OutsideAllowed) {
			return nil
		}
		file := plan.Literal(v.Path)
		dir := file
		if parent := path.Dir(v.Path); parent != "." {
			dir = plan.Literal(parent) + "/"
		}
		files, dirs = append(files, file), append(dirs, dir)
	}
	const most = 5
	for _, patterns := range [][]string{text.Distinct(files), text.Distinct(dirs)} {
		if len(patterns) <= most {
			return []Step{{"orch allow " + text.Word(t.ID) + " " + strings.Join(text.Each(patterns, asArgument), " "), "widen its scope, and check the same work again"}}
		}
	}
	return []Step{{"orch allow " + text.Word(t.ID) + " PATH...", "widen its scope, and check the same work again"}}
}

// asArgument spells a pattern so that neither the shell nor orch takes it for anything else.
func asArgument(pattern string) string {
	if strings.HasPrefix(pattern, "-") {
		pattern = "./" + pattern
	}
	return text.Word(pattern)
}
