package serve

import (
	"context"
	"sync"

	"github.com/orch/orch/phases"
)

func (s *server) wantDriving() {
	select {
	case s.wanted <- struct{}{}:
	default:
	}
}

// drive has the run go on each time that is wanted, until ctx ends.
func (s *server) drive(ctx context.Context, onEvent func(phases.Event)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wanted:
		}
		s.setTrouble("")
		// The run has every request that came before it was taken up. To drive it
		// once more for those would undo an `orch abort` in between.
		takenUp := sync.OnceFunc(func() {
			select {
			case <-s.wanted:
			default:
			}
		})
		_, err := phases.Continue(ctx, phases.ContinueOptions{Dir: s.repo.Dir(), RunID: s.runID, OnEvent: func(event phases.Event) {
			takenUp()
			onEvent(event)
		}})
		if err != nil {
			s.setTrouble("The run cannot go on: " + err.Error())
		}
	}
}
