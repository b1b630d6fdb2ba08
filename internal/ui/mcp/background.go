package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/planner/branches"
	"github.com/orch/orch/internal/planner/task"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/phases"
)

// DriveCommand is the subcommand of `orch mcp` that calls [Drive].
const DriveCommand = "drive"

// order is what the server asks of a background process: to run a plan, to
// finish the run Land, to have the run Continue act on its requests, to merge branches, or to do a task.
type order struct {
	File          string
	NoLand, Fresh bool
	Jobs          int

	Land        string
	PullRequest bool

	Continue string

	Merge *branches.Request
	Task  *task.Order
}

// detach has a process in a session of its own carry out o. It returns the
// run's id once the journal shows the run as taken up.
func (s *server) detach(ctx context.Context, o order) (string, error) {
	request, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.WithoutCancel(ctx), s.Program, "mcp", DriveCommand)
	cmd.Dir, cmd.SysProcAttr = s.Dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	id, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return "", complaint(&stderr, cmp.Or(cmd.Wait(), errors.New("the run did not start")))
	}
	go func() { _ = cmd.Wait() }() // how it ends is in the journal
	return strings.TrimSpace(id), nil
}

// Drive is the background process. It reads an order from in and writes one
// line, the run's id, to out, which may have no reader by then.
func Drive(ctx context.Context, in io.Reader, out io.Writer) error {
	var o order
	if err := json.NewDecoder(in).Decode(&o); err != nil {
		return fmt.Errorf("read the order: %w", err)
	}
	var once sync.Once
	announce := func(event phases.Event) {
		if _, first := event.Fact.(schedule.Started); !first { // the run may yet fail to get going
			once.Do(func() { fmt.Fprintln(out, event.RunID) })
		}
	}

	result, err := o.carryOut(ctx, announce)
	if err == nil {
		announce(phases.Event{RunID: result.RunID}) // a run with nothing left to do has no events
	}
	return err
}

func land(ctx context.Context, opts phases.LandOptions) (phases.Result, error) {
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return phases.Result{}, err
	}
	run, err := store.Of(repo).Open(opts.RunID)
	if err != nil {
		return phases.Result{}, err
	}
	return task.Land(ctx, repo, run, opts)
}

func (o order) carryOut(ctx context.Context, onEvent func(phases.Event)) (phases.Result, error) {
	if o.Land != "" {
		return land(ctx, phases.LandOptions{RunID: o.Land, PullRequest: o.PullRequest, OnEvent: onEvent})
	}
	if o.Continue != "" {
		return phases.Continue(ctx, phases.ContinueOptions{RunID: o.Continue, OnEvent: onEvent})
	}
	if o.Task != nil {
		return driveTask(ctx, *o.Task, onEvent)
	}
	opts := phases.Options{File: o.File, NoLand: o.NoLand, Fresh: o.Fresh, Jobs: o.Jobs}
	if o.Merge != nil {
		repo, err := git.Open(ctx, ".")
		if err != nil {
			return phases.Result{}, err
		}
		if opts, err = branches.Options(ctx, repo, *o.Merge); err != nil {
			return phases.Result{}, err
		}
	}
	opts.OnEvent = onEvent
	return phases.Run(ctx, opts)
}
