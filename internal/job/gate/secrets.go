package gate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/worktree"
)

// SecretsOf returns all that j must not publish. On another machine than the
// run's, j brings no list, and its own text has to tell.
func SecretsOf(j job.Job) []secret.Secret {
	env := slices.Concat(os.Environ(), j.Plan.Env())
	for name, value := range j.Worker.Env {
		env = append(env, name+"="+value)
	}
	secrets := slices.Concat(j.Secrets, secret.InEnv(env))
	for _, command := range slices.Concat([]string{j.Worker.Run}, j.Worker.Verification, j.Plan.Validate, j.Plan.Worktrees.Setup) {
		secrets = append(secrets, secret.InCommand(command)...)
	}
	for _, a := range j.Briefing.Answers {
		secrets = append(secrets, secret.InAnswer(a.Answer)...)
		for _, s := range secret.InCommand(a.Answer) {
			secrets = append(secrets, secret.Secret{Value: s.Value, Source: "a password from an answer"})
		}
	}
	return secrets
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
	secrets := slices.DeleteFunc(SecretsOf(j), func(s secret.Secret) bool { return s.Source == "" })
	if len(secrets) == 0 || work.Commit == "" || work.Commit == work.Base {
		return nil, nil
	}
	// Another machine may not have the target's commit.
	before, err := repo.Lookup(ctx, work.Base, cmp.Or(j.Target, work.Base)+"^{commit}")
	if err != nil {
		return nil, err
	}
	before = slices.Compact(slices.DeleteFunc(append(before, exclude...), func(id string) bool { return id == "" }))
	places, err := findSecrets(ctx, repo, secrets, work.Commit, before)
	if err != nil {
		return nil, err
	}
	var leaks []string
	for _, s := range secrets {
		if places[s.Value] == "" {
			continue
		}
		leak := places[s.Value] + " holds " + s.Source
		delete(places, s.Value)
		// A value that the target holds is published already.
		if known, err := holds(ctx, repo, before, s.Value); err != nil {
			return nil, err
		} else if !known {
			leaks = append(leaks, leak)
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

// findSecrets returns, by value, a place where commit adds each secret to the commits before.
func findSecrets(ctx context.Context, repo *git.Repo, secrets []secret.Secret, commit string, before []string) (map[string]string, error) {
	added, err := repo.Reached(ctx, git.Walk{From: []string{commit}, Not: before}, false)
	if err != nil {
		return nil, err
	}
	objects := repo.Objects()
	defer objects.Close()
	places := map[string]string{}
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
		for _, s := range secrets {
			if places[s.Value] == "" && strings.Contains(content, s.Value) {
				places[s.Value] = place
			}
		}
	}
	return places, nil
}
