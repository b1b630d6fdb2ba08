package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// SecretsOf returns all that j must not publish. On another machine than the
// run's, j brings no list, and its own text has to tell.
func SecretsOf(j job.Job) []secret.Secret {
	env := slices.Concat(os.Environ(), j.Plan.Env(), proc.Pairs(j.Worker.Env))
	secrets := slices.Concat(j.Secrets, secret.InEnv(env))
	for _, command := range slices.Concat([]string{j.Worker.Run}, j.Worker.Verification, j.Plan.Validate, j.Plan.Worktrees.Setup) {
		secrets = append(secrets, secret.InCommand(command)...)
	}
	for _, a := range j.Briefing.Answers {
		secrets = append(secrets, secret.InWords(a.Answer)...)
	}
	for _, m := range j.Briefing.Messages {
		secrets = append(secrets, secret.InWords(m.Text)...)
	}
	for _, c := range slices.Concat(j.Briefing.Comments, j.Briefing.EarlierComments) {
		secrets = append(secrets, secret.InAnswer(c.Text)...) // only masked: a comment may quote what the work holds
	}
	return secrets
}

// refused returns the secrets of j that no commit may hold.
func refused(j job.Job) []secret.Secret {
	return slices.DeleteFunc(SecretsOf(j), func(s secret.Secret) bool { return s.Source == "" })
}

// Fingerprints lets another machine refuse the work that this one would.
func Fingerprints(j job.Job) []secret.Fingerprint {
	var fingerprints []secret.Fingerprint
	for _, s := range refused(j) {
		fingerprints = append(fingerprints, s.Fingerprint())
	}
	return fingerprints
}

// CopiedSecrets returns the secrets in the files that p copies from repo's checkout.
func CopiedSecrets(ctx context.Context, repo *git.Repo, p *plan.Plan) ([]secret.Secret, error) {
	copies, err := worktree.ListCopies(ctx, repo, p.Worktrees.Copy)
	return secret.InFiles(repo.Top, copies), err
}

// leakedSecrets refuses work that would bring a secret into the target's history.
func leakedSecrets(ctx context.Context, s Subject) (string, error) {
	leaks, err := Leaks(ctx, s.Repo, s.Job, s.Result.Change(), s.Exclude...)
	if len(leaks) == 0 {
		return "", err
	}
	return fmt.Sprintf("would commit a secret: %s\nTake the value out of every commit, and read it when the code runs. If it is no secret, a person can commit it to %s first.",
		secret.NewMasker(SecretsOf(s.Job)).String(text.List(leaks, 5)), s.Job.Plan.Target), nil
}

// Leaks says where work holds secrets of j that neither its base nor the target
// does. It reads every object that the work adds, so no attribute or diff setting
// can hide one, and nor can a later commit that takes it out again.
func Leaks(ctx context.Context, repo *git.Repo, j job.Job, work job.Change, exclude ...string) ([]string, error) {
	secrets := refused(j)
	if len(secrets)+len(j.Fingerprints) == 0 || work.Commit == "" || work.Commit == work.Base {
		return nil, nil
	}
	objects := repo.Objects()
	defer objects.Close()
	var before []string
	for _, rev := range []string{work.Base, cmp.Or(j.Target, work.Base)} {
		commit, err := objects.Commit(ctx, rev)
		if err != nil && !errors.Is(err, git.ErrNotFound) { // another machine may not have the target's
			return nil, err
		}
		before = append(before, commit.ID)
	}
	before = slices.Compact(slices.DeleteFunc(append(before, exclude...), func(id string) bool { return id == "" }))
	found, err := findSecrets(ctx, repo, objects, secrets, j.Fingerprints, git.Walk{From: []string{work.Commit}, Not: before})
	if err != nil {
		return nil, err
	}
	var leaks []string
	for _, s := range found {
		// A value that the target holds is published already.
		if known, err := holds(ctx, repo, before, s.Value); err != nil {
			return nil, err
		} else if !known {
			leaks = append(leaks, s.place+" holds "+s.Source)
		}
	}
	return slices.Compact(leaks), nil
}

// holds reports whether the name or the content of a file in one of the commits holds value.
func holds(ctx context.Context, repo *git.Repo, commits []string, value string) (bool, error) {
	for _, commit := range commits {
		paths, err := repo.Files(ctx, commit)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, value) }) {
			return true, nil
		}
	}
	return repo.Mentions(ctx, value, commits...)
}

// finding is a secret, and the first place that holds it.
type finding struct {
	secret.Secret
	place string
}

// findSecrets looks for secrets in the objects that a walk reaches.
func findSecrets(ctx context.Context, repo *git.Repo, objects *git.Objects, secrets []secret.Secret, fingerprints []secret.Fingerprint, walk git.Walk) ([]finding, error) {
	added, err := repo.Reached(ctx, walk, false)
	if err != nil {
		return nil, err
	}
	var found []finding
	for _, entry := range added {
		object, err := objects.Read(ctx, entry.ID)
		if err != nil {
			return nil, err
		}
		place, content := text.Path(entry.Path), entry.Path+"\n"+object.Data
		switch object.Type {
		case "commit":
			_, content, _ = strings.Cut(object.Data, "\n\n")
			place = "the message of " + text.ShortID(entry.ID)
		case "tree": // it also names the files whose content is not new
			place = "a file's name"
		}
		held := slices.DeleteFunc(slices.Clone(secrets), func(s secret.Secret) bool { return !strings.Contains(content, s.Value) })
		for _, fingerprint := range fingerprints {
			if s, ok := fingerprint.Find(content); ok {
				held = append(held, s)
			}
		}
		for _, s := range held {
			if !slices.ContainsFunc(found, func(earlier finding) bool { return earlier.Value == s.Value }) {
				found = append(found, finding{s, place})
			}
		}
	}
	return found, nil
}
