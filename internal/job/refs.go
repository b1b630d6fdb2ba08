package job

import "github.com/orch/orch/internal/git/refname"

// MergedRefs starts the name of each ref that keeps a commit which a run has put
// together from the work of its jobs. Such a commit holds no work of its own.
func MergedRefs(run string) string { return refname.Integration(run, "merged-") }

// CarriedRefs is [MergedRefs] for the commits of the earlier work that j starts from.
func (j Job) CarriedRefs() string { return MergedRefs(j.Run) + string(j.ID) + "-" }
