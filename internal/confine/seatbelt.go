package confine

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seatbeltArgs are the options of macOS's sandbox-exec for b. In its profile the
// last rule that matches decides. Paths are parameters, so none needs quoting.
func seatbeltArgs(b Box) []string { //nolint:unused,nolintlint // only macOS calls it, but it is tested everywhere
	var args []string
	rules := []string{"(version 1)", "(allow default)"}
	add := func(writable bool, filter, path string) {
		verb, name := "deny", fmt.Sprintf("P%d", len(args)/2)
		if writable {
			verb = "allow"
		}
		rules = append(rules, fmt.Sprintf("(%s file-write* (%s (param %q)))", verb, filter, name))
		args = append(args, "-D", name+"="+path)
	}
	for _, path := range b.policy.borders() {
		add(b.policy[path], "subpath", path)
	}
	if b.gitDir != "" {
		add(true, "prefix", filepath.Join(b.gitDir, "packed-refs")) // with its .lock and .new
	}
	return append(args, "-p", strings.Join(rules, "\n"), "--")
}
