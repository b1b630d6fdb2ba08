package git

import "strings"

// EscapeGlob makes a path match only itself in one of git's patterns.
func EscapeGlob(path string) string {
	var escaped strings.Builder
	for _, c := range []byte(path) {
		if strings.IndexByte(`\*?[`, c) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(c)
	}
	return escaped.String()
}
