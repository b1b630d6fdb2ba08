//go:build !darwin

package worktree

// cloneFile leaves it to io.Copy, whose copy_file_range shares blocks where the
// file system can.
func cloneFile(_, _ string) bool { return false }
