//go:build !linux

package confine

import "os/exec"

func candidates() []candidate {
	start := func(b Box, cmd *exec.Cmd) error { return startUnder(cmd, "/usr/bin/sandbox-exec", seatbeltArgs(b)...) }
	return []candidate{{Sandbox{Name: "sandbox-exec", start: start}, "run orch on macOS, outside any other sandbox"}}
}
