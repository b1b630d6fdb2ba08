package text

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression on first use, and not at each start of
// orch, which hooks make often.
func Pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
