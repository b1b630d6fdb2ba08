package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
)

type verdictFlags struct {
	approve              bool
	revise, reject, tree string
}

func (v verdictFlags) given(cmd *cobra.Command) bool {
	return v.approve || cmd.Flags().Changed("revise") || cmd.Flags().Changed("reject")
}

// request returns the verdict on a worker's tree, and what to say once it is given.
func (v verdictFlags) request(worker, tree string) (request schedule.Request, done string) {
	switch {
	case v.revise != "":
		return schedule.Revise{Worker: worker, Tree: tree, Text: v.revise}, "Sent back"
	case v.reject != "":
		return schedule.Reject{Worker: worker, Tree: tree, Text: v.reject}, "Rejected"
	}
	return schedule.Approve{Worker: worker, Tree: tree}, "Approved"
}

func (v verdictFlags) send(cmd *cobra.Command, runID, name string) error {
	switch {
	case name == "":
		return errors.New("a verdict needs a worker: `orch review` lists them")
	case cmd.Flags().Changed("revise") && strings.TrimSpace(v.revise) == "":
		return errors.New("--revise needs text that says what is wrong")
	case cmd.Flags().Changed("reject") && strings.TrimSpace(v.reject) == "":
		return errors.New("--reject needs text that says what is wrong")
	}
	_, run, err := actOn(cmd, runID, func(run *store.Run) bool {
		w := workerCalled(run, name)
		if w == nil {
			return false
		}
		request, _ := v.request(w.ID, "")
		return grants(request)(run)
	})
	if errors.Is(err, store.ErrNone) {
		return fmt.Errorf("a verdict is for a worker of a run; to take %s through one, name it as a worker's `branch`", name)
	} else if err != nil {
		return err
	}
	w := workerCalled(run, name)
	switch {
	case w == nil:
		return run.NoSuchWorker(name)
	case w.Work == nil:
		return fmt.Errorf("%s has no work to review yet: it is %s", w.ID, w.Status)
	case !strings.HasPrefix(w.Result().Tree, v.tree):
		return fmt.Errorf("%s has changed since you looked: see `orch review %[1]s`", w.ID)
	case v.approve && v.tree == "":
		if err := checkSeen(run, w); err != nil {
			return err
		}
	}
	request, done := v.request(w.ID, w.Result().Tree)
	return send(cmd, run.ID, w.ID, request, done)
}
