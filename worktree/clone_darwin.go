package worktree

import "golang.org/x/sys/unix"

// cloneFile reports whether it made a copy that shares the original's blocks.
func cloneFile(from, to string) bool { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil }
