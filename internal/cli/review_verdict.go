package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
)

type verdictFlags struct {
	approve              bool
	revise, reject, tree string
}

func (v verdictFlags) given(cmd *cobra.Command) bool {
	return v.approve || cmd.Flags().Changed("revise") || cmd.Flags().Changed("reject")
}

func (v verdictFlags) send(cmd *cobra.Command, runID, name string) error {
	request, done := schedule.Request{Verb: schedule.Approve}, "Approved"
	if cmd.Flags().Changed("revise") {
		request, done = schedule.Request{Verb: schedule.Revise, Text: v.revise}, "Sent back"
	} else if cmd.Flags().Changed("reject") {
		request, done = schedule.Request{Verb: schedule.Reject, Text: v.reject}, "Rejected"
	}
	switch {
	case name == "":
		return errors.New("a verdict needs a worker: `orch review` lists them")
	case !v.approve && strings.TrimSpace(request.Text) == "":
		return fmt.Errorf("--%s needs text that says what is wrong", request.Verb)
	}
	_, run, err := actOn(cmd, runID, func(run *runs.Run) bool {
		w := workerCalled(run, name)
		return w != nil && grants(schedule.Request{Verb: request.Verb, Worker: w.ID})(run)
	})
	if errors.Is(err, runs.ErrNone) {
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
	request.Worker, request.Tree = w.ID, w.Result().Tree
	return send(cmd, run.ID, request, done)
}
