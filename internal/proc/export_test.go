package proc

// Watching reports whether the reaper knows of a group.
func Watching() bool {
	reaper.mu.Lock()
	defer reaper.mu.Unlock()
	return len(reaper.groups) > 0
}
