package planner

import (
	"strings"

	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

// firstWords makes a name for files from the start of a goal.
func firstWords(goal string) string {
	words := strings.Split(plan.Slug(strings.ToLower(text.FirstLine(goal))), "-")
	return strings.Join(words[:min(len(words), 6)], "-")
}

// nameOf is what a goal's documents are called.
func nameOf(goal string) string {
	name := firstWords(goal)
	// The workflows add these to the name of another goal.
	if strings.HasSuffix(name, "-ui") || strings.HasSuffix(name, "-tests") {
		return withDigest(name, goal)
	}
	return ownName(name, goal)
}

// ownName returns name if it spells out all of subject. Otherwise it adds a
// digest, so that two subjects do not write to the same files.
func ownName(name, subject string) string {
	if strings.EqualFold(name, strings.Join(strings.Fields(strings.TrimSuffix(subject, ".")), "-")) {
		return name
	}
	return withDigest(name, subject)
}

func withDigest(name, subject string) string {
	const room = 39 // so that --name takes the result
	return plan.Slug(strings.ToValidUTF8(name[:min(len(name), room)], "")) + "-" + digest(subject)
}
