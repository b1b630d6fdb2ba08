package confine

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// startInBubblewrap shares everything with cmd, less the right to undo the mounts.
func startInBubblewrap(b Box, cmd *exec.Cmd) error {
	args := []string{"--dev-bind", "/", "/", "--cap-drop", "CAP_SYS_ADMIN"}
	mounts := withGitLocks(b.policy, b.gitDir)
	for _, path := range mounts.borders() {
		how := "--ro-bind-try"
		if mounts[path] {
			how = "--bind-try"
		}
		args = append(args, how, path, path)
	}
	return startUnder(cmd, "bwrap", append(args, "--chdir", cmd.Dir, "--")...)
}

// withGitLocks lets gitDir take new files, and protects its entries one by one:
// git takes packed-refs.lock there to delete any ref, as newer gits do on every commit.
func withGitLocks(p policy, gitDir string) policy {
	if gitDir == "" || p.allows(gitDir) {
		return p
	}
	p = maps.Clone(p)
	p[gitDir] = true
	entries, _ := os.ReadDir(gitDir) // git could not read it either
	for _, entry := range entries {
		path := filepath.Join(gitDir, entry.Name())
		_, listed := p[path]
		// A directory with a dot in its name is a worktree's, on its way in or out.
		lasting := entry.IsDir() && filepath.Ext(path) == ""
		state := entry.Type().IsRegular() && slices.Contains([]string{"config", "config.worktree", "HEAD", "index"}, entry.Name())
		if !listed && (lasting || state) {
			p[path] = false
		}
	}
	return p
}
