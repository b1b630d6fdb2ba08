package store

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/worktree"
)

// A run's state holds each secret as a tag of the run's vault, so the journal and
// all that is made from it are safe to show. Only a job gets the values.

func (r *Run) openVault() (*secret.Vault, error) {
	// The key lies elsewhere, so that a run's directory can be handed to someone.
	return secret.OpenVault(filepath.Join(r.Dir, "secrets"), filepath.Join(r.Dir, "..", "..", "key"))
}

// FindSecrets has the holder conceal the secrets of the environment, and of the
// files that p copies from repo.
func (h *Holder) FindSecrets(ctx context.Context, repo *git.Repo, p *plan.Plan) error {
	copies, err := worktree.ListCopies(ctx, repo, p.Worktrees.Copy)
	h.vault.Add(slices.Concat(secret.InEnv(os.Environ()), secret.InFiles(repo.Top, copies)))
	return err
}

// KeepSecrets has this and every later holder conceal the secrets in p's env,
// which the journal has only hashes of.
func (h *Holder) KeepSecrets(p *plan.Plan) { h.vault.Keep(secret.InEnv(p.Env())) }

// Describe is [schedule.State.Describe] with the values of the secrets.
func (h *Holder) Describe(id job.ID) (job.Job, error) {
	j, err := reveal(h.vault, h.State.Describe(id))
	j.Secrets = h.vault.Known()
	return j, err
}

// RevealMessage returns m with the values of its secrets.
func (h *Holder) RevealMessage(m job.Message) (job.Message, error) { return reveal(h.vault, m) }

// RevealedPlan returns the run's plan with the values of its secrets, but for those of env.
func (r *Run) RevealedPlan() (*plan.Plan, error) {
	vault, err := r.openVault()
	if err != nil {
		return nil, err
	}
	return reveal(vault, r.Plan)
}

// RevealedAttachment is [schedule.State.DescribeAttached] with the values of the secrets, but for those of env.
func (r *Run) RevealedAttachment(t *schedule.Task) (job.Job, error) {
	vault, vaultErr := r.openVault()
	j, err := r.DescribeAttached(t)
	if err := cmp.Or(vaultErr, err); err != nil {
		return j, err
	}
	j, err = reveal(vault, j)
	j.Secrets = vault.Known()
	return j, err
}

func reveal[T any](vault *secret.Vault, v T) (_ T, err error) {
	v = mapText(v, func(s string) string {
		revealed, lost := vault.Reveal(s)
		err = cmp.Or(err, lost)
		return revealed
	})
	return v, err
}

// conceal returns fact as the journal may hold it.
func (h *Holder) conceal(fact schedule.Fact) (schedule.Fact, error) {
	switch f := fact.(type) {
	case schedule.Started:
		f.Plan = h.concealPlan(f.Plan)
		fact = f
	case schedule.Asked:
		if f.Plan != nil {
			f.Plan = h.concealPlan(f.Plan)
		}
		return f, nil
	case schedule.Replanned: // its plan is that of Asked
		return fact, h.vault.Save()
	case schedule.TasksAdded:
		added := &plan.Plan{Workers: f.Workers}
		h.KeepSecrets(added)
		f.Workers = h.concealPlan(added.Redacted()).Workers
		return f, h.vault.Save()
	case schedule.JobFinished: // a later attempt starts from these files
		h.vault.Keep(f.Result.Secrets)
		f.Result.Secrets = nil
		fact = f
	case schedule.Told:
		h.vault.Add(secret.InAnswer(f.Text))
	case schedule.Refused:
		if f.ByPerson {
			h.vault.Add(secret.InAnswer(f.Detail))
		}
		for _, c := range f.Comments {
			h.vault.Add(secret.InAnswer(c.Text))
		}
	case schedule.Answered:
		h.vault.Add(secret.InAnswer(f.Answer.Answer))
	}
	fact = mapText(fact, h.vault.Conceal)
	return fact, h.vault.Save()
}

// concealPlan spells what the run's plan has too as that does, even if more is
// known to be secret by now. Otherwise it would look changed, and work be redone.
func (h *Holder) concealPlan(p *plan.Plan) *plan.Plan {
	spelt := map[string]string{}
	mapText(h.Plan, func(s string) string {
		if revealed, err := h.vault.Reveal(s); err == nil {
			spelt[revealed] = s
		}
		return s
	})
	var found []secret.Secret
	mapText(p, func(s string) string {
		found = append(found, secret.InCommand(s)...)
		return s
	})
	h.vault.Add(found)
	return mapText(p, func(s string) string {
		if before, had := spelt[s]; had {
			return before
		}
		return h.vault.Conceal(s)
	})
}

// isText reports whether a field holds prose or commands. The others hold ids,
// paths and keywords, which must stay as they are even if a secret is spelt alike.
func isText(owner reflect.Type, field string) bool {
	switch field {
	case "Goal", "Title", "Design", "Constraints", "DoneWhen", "AcceptanceCriteria", "StopConditions", "Notes",
		"Command", "Verification", "Validate", "Flaky", "Setup", "Teardown", "Notify", "Args", "ACP", "Git",
		"Text", "Quote", "Detail", "Denials", "Output", "Feedback", "Question", "Answer", "Summary", "Warnings", "VerificationRun", "Affected", "Finding", "CommitMessage":
		return true
	case "Reason":
		return owner == reflect.TypeFor[job.Limitation]() || owner == reflect.TypeFor[job.Disposition]()
	case "Run":
		return owner.PkgPath() == reflect.TypeFor[plan.Plan]().PkgPath()
	}
	return false
}

// mapText returns a copy of v with change applied to its prose and commands.
func mapText[T any](v T, change func(string) string) T {
	textMapper(change).replace(reflect.ValueOf(&v).Elem(), false)
	return v
}

type textMapper func(string) string

// replace sets v, and changes nothing that v refers to.
func (m textMapper) replace(v reflect.Value, text bool) {
	switch kind := v.Kind(); {
	case kind == reflect.String && text:
		v.SetString(m(v.String()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() && !field.IsZero() {
				m.replace(field, isText(v.Type(), v.Type().Field(i).Name))
			}
		}
	case v.IsZero():
	case kind == reflect.Pointer:
		v.Set(m.copyOf(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(m.copyOf(v.Elem()))
	case kind == reflect.Slice && (text || v.Type().Elem().Kind() == reflect.Struct):
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			m.replace(v.Index(i), text)
		}
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, m.copyOf(value))
		}
		v.Set(copied)
	}
}

func (m textMapper) copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	m.replace(copied, false)
	return copied
}
