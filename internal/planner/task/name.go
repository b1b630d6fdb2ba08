package task

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// Name returns a short id for a goal, which no run's worker and no branch has.
// Other processes wait for theirs until release is called, which is due once a
// journal holds the id. Calling it again does nothing.
func Name(ctx context.Context, repo *git.Repo, goal string) (id string, release func(), err error) {
	dir := filepath.Dir(store.Of(repo).Dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", nil, err
	}
	lock, err := proc.WaitLock(ctx, filepath.Join(dir, "name.lock"))
	if err != nil {
		return "", nil, err
	}
	masker := secret.NewMasker(slices.Concat(secret.InEnv(os.Environ()), secret.InCommand(goal)))
	if id, err = freeID(ctx, repo, keywords(masker.String(goal))); err != nil {
		lock.Unlock()
		return "", nil, err
	}
	return id, sync.OnceFunc(lock.Unlock), nil
}

func freeID(ctx context.Context, repo *git.Repo, stem string) (string, error) {
	runs, _, err := store.Of(repo).ReadAll()
	if err != nil {
		return "", err
	}
	branches, err := repo.Refs(ctx, refname.Branches)
	if err != nil {
		return "", err
	}
	taken := func(id string) bool {
		_, isBranch := branches[refname.Branch(id)]
		return isBranch || slices.Contains(reserved, id) ||
			slices.ContainsFunc(runs, func(run *store.Run) bool { return run.Invoked.Task == id || run.HasHad(id) })
	}
	id := stem
	for n := 2; taken(id); n++ {
		id = stem + "-" + strconv.Itoa(n)
	}
	return id, nil
}

// reserved are the names that commands take for something other than a worker.
var reserved = []string{"integration", "latest", "review", "validate"}

var fillers = strings.Fields("a also an and are as at be by can for from i in into is it its my now of on our please so that the then this to we when with you")

// keywords joins the first few words of goal that say something.
func keywords(goal string) string {
	const maxWords, maxLength = 3, 24
	var id string
	line := strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(text.FirstLine(goal)))
	words := strings.Split(plan.Slug(line), "-")
	words = slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains(fillers, word) || utf8.RuneCountInString(word) > maxLength
	})
	for _, word := range words[:min(len(words), maxWords)] {
		if longer := text.Join("-", id, word); utf8.RuneCountInString(longer) <= maxLength {
			id = longer
		}
	}
	if id == "" || id == plan.Slug("") {
		return "task"
	}
	return id
}
