package effects

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// redEntry is a tree's failure in the repository's record, which outlasts runs. The
// record has a directory for each tree, and in that a file for each [world.checksID].
// It holds no command and no output, and so no secret.
type redEntry struct {
	Run string    `json:"run"`
	At  time.Time `json:"at"`
	// Checks counts the checks that ran, of which the last failed. With none, a validator's command did.
	Checks   int `json:"checks"`
	ExitCode int `json:"exit_code"`
}

func (w *world) redDir(tree string) string {
	return filepath.Join(w.Repo.CommonDir, "orch", "red", tree)
}

// redPath is the file for a failure of tree under j's checks.
func (w *world) redPath(ctx context.Context, tree string, j job.Job) (string, error) {
	commands := j.Worker.Verification
	if j.Kind == job.Validate {
		commands = j.Plan.Validate
	} else if j.Worker.Archetype == archetypes.Validator {
		commands = slices.Concat([]string{j.Worker.Run}, commands)
	}
	id, err := w.checksID(ctx, &j.Plan, commands, j.Worker.Archetype == archetypes.Validator, j.Worker.Env, cmp.Or(j.Worker.Timeout, j.Plan.Budgets.Timeout))
	return filepath.Join(w.redDir(tree), id), err
}

// recordFailures brings the record up to date with the run.
func (w *world) recordFailures(ctx context.Context) error {
	for _, f := range w.Run.Failures() {
		if slices.Contains(w.recorded, f) {
			continue
		}
		w.recorded = append(w.recorded, f)
		j, err := w.describe(f.ID)
		if err != nil { // this process lacks the plan's env, so it is not the one that ran the job
			continue
		}
		if err := w.recordFailure(ctx, f, j); err != nil {
			return fmt.Errorf("record that a check failed: %w", err)
		}
	}
	return nil
}

func (w *world) recordFailure(ctx context.Context, f schedule.Failure, j job.Job) error {
	tree := schedule.JudgedTree(f.JobStarted, j.Worker, *f.Result)
	if tree == "" {
		return nil
	}
	path, err := w.redPath(ctx, tree, j)
	if err != nil {
		return err
	}
	if f.Excused {
		return os.RemoveAll(path)
	}
	if _, err := os.Stat(path); err == nil { // the first failure has the log
		return nil
	}
	entry := redEntry{Run: w.Run.ID, At: f.FinishedAt, Checks: len(f.Result.Checks)}
	if entry.Checks > 0 {
		entry.ExitCode = f.Result.Checks[entry.Checks-1].ExitCode
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.WriteDurably(path, data, 0o644))
}

// redGate returns the last gate of a job that has passed: it fails the result if
// another run has seen the same tree fail the same checks. It does not read the run's state.
func (w *world) redGate(id job.ID, j job.Job) func(job.Result) (job.Result, error) {
	started, target, fresh, since := w.Run.Job(id).JobStarted, w.Run.Base.Tree, w.Run.Fresh, w.Run.StartedAt
	return func(passed job.Result) (job.Result, error) {
		tree := schedule.JudgedTree(started, j.Worker, passed)
		if tree == "" || tree == target {
			return passed, nil
		}
		red, path, err := w.readRed(tree, j)
		switch {
		case errors.Is(err, fs.ErrNotExist), red.Run == j.Run: // a run holds itself to its own failures
			return passed, nil
		case err != nil:
			return passed, fmt.Errorf("look for an earlier failure of the tree: %w", err)
		case fresh && red.At.Before(since):
			return passed, os.RemoveAll(path)
		}
		return red.overrule(j, passed), nil
	}
}

func (w *world) readRed(tree string, j job.Job) (red redEntry, path string, err error) {
	if _, err := os.Stat(w.redDir(tree)); err != nil { // which spares most jobs the reading of the copied files
		return red, "", err
	}
	if path, err = w.redPath(w.lasting, tree, j); err != nil {
		return red, "", err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return red, "", err
	}
	err = json.Unmarshal(data, &red)
	return red, path, err
}

// overrule returns a result that has passed as if it had failed like red, unless that command is flaky.
func (red redEntry) overrule(j job.Job, passed job.Result) job.Result {
	failed, command := passed, j.Worker.Run
	failed.Outcome, failed.Reason, failed.Dispute = job.Failed, job.ReasonExit, nil
	failed.Checks = slices.Clone(passed.Checks[:min(red.Checks, len(passed.Checks))])
	if n := len(failed.Checks); n > 0 {
		check := &failed.Checks[n-1]
		check.ExitCode, check.Edited = red.ExitCode, red.ExitCode == 0
		failed.Reason, command = job.ReasonVerification, check.Command
	}
	if j.Kind == job.Validate {
		failed.Reason = job.ReasonValidation
	}
	if slices.Contains(j.Plan.Flaky, command) {
		return passed
	}
	failed.Detail = fmt.Sprintf("`%s` passed now, but the same tree failed it in run %s", text.Line(command), red.Run)
	return failed
}
