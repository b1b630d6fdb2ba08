package sim

import (
	"slices"
	"strings"

	"github.com/orch/orch/internal/run/schedule"
)

// compareDrafts finds a collision between any two that append to the shared file.
// It leaves it to the run to tell which of those are news.
func (w *world) compareDrafts(effect schedule.CompareDrafts) schedule.Fact {
	compared := schedule.DraftsCompared{CompareDrafts: effect}
	writers := slices.DeleteFunc(w.state.Writers(), func(t *schedule.Task) bool { return t.Spec.Goal != collides })
	for i, t := range writers {
		for _, earlier := range writers[:i] {
			compared.Collisions = append(compared.Collisions, schedule.Collided{Workers: [2]string{earlier.ID, t.ID}, Paths: []string{sharedFile}})
		}
	}
	return compared
}

// checkCollision holds that two workers are told of each other once, and never if they are candidates for one task.
func (w *world) checkCollision(f schedule.Collided) {
	times := 0
	for _, event := range w.events {
		if earlier, ok := event.Fact.(schedule.Collided); ok && slices.Contains(earlier.Workers[:], f.Workers[0]) && slices.Contains(earlier.Workers[:], f.Workers[1]) {
			times++
		}
	}
	if task, _, _ := strings.Cut(f.Workers[0], "-"); times > 1 || strings.HasPrefix(f.Workers[1], task+"-") {
		violate("%v are said to collide, for time number %d", f.Workers, times)
	}
}
