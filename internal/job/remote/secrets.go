package remote

import (
	"context"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/text"
)

// findSecrets adds to the job the secrets of the files that this machine copies for it.
func (d *delivery) findSecrets(ctx context.Context) (err error) {
	d.job.Secrets, err = gate.CopiedSecrets(ctx, d.repo, &d.job.Plan)
	return err
}

// withhold takes out of r the commits that would carry a secret of this machine
// to the git remote. They stay here, in the job's ref.
func (d *delivery) withhold(ctx context.Context, r *receipt) error {
	if d.job.Kind == job.Check { // its commits came from there
		return nil
	}
	leaks, err := gate.Leaks(ctx, d.repo, d.job, job.Change{Base: d.job.Start, Commit: r.Saved})
	if err != nil || len(leaks) == 0 {
		return err
	}
	r.Saved, d.withheld = "", true
	if r.Result == nil {
		return nil
	}
	result := *r.Result
	r.Result = &result
	if result.Outcome != job.Passed { // else only the worker's own commits hold it
		result.Base, result.Commit, result.Tree, result.Files = "", "", "", nil
	}
	result.Notes = append(slices.Clone(result.Notes), fmt.Sprintf("%s, so that work stays on %s, in %s", text.List(leaks, 5), d.opts.Name, d.job.SaveRef()))
	return nil
}
