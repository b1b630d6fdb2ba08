// Package version says which release of orch is running.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// release is set by the linker, for packages.
var release string

// String is the release or, for a build from source, what Go knows of the commit.
func String() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		built = info.Main.Version
	}
	return strings.TrimPrefix(cmp.Or(release, built, "devel"), "v")
}
