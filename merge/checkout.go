package merge

import (
	"context"
	"path/filepath"

	"github.com/orch/orch/internal/git"
)

// checkout is a work tree that follows the branch being landed.
type checkout struct {
	dir, gitDir string
	git         *git.Repo // works on the draft of the index

	// Set by landing.prepare.
	current   bool         // it already holds the new commit
	leftovers []change     // files that an interrupted landing wrote
	hollow    []string     // directories that it made where files were
	hidden    []indexEntry // entries whose edits the user has told git to overlook
}

func (c *checkout) index() string { return filepath.Join(c.gitDir, "index") }
func (c *checkout) draft() string { return filepath.Join(c.gitDir, "orch-landing-index") }

// checkouts finds the work trees that follow the branch.
func (l landing) checkouts(ctx context.Context) (checkouts []*checkout, err error) {
	found, err := l.repo.git.CheckoutsOf(ctx, l.ref)
	for _, repo := range found {
		c := &checkout{dir: repo.Top, gitDir: repo.GitDir}
		c.git = l.writer(repo).WithIndex(c.draft()).WithConfig("core.fsmonitor=false", "core.ignoreStat=false", "core.safecrlf=false")
		checkouts = append(checkouts, c)
	}
	return checkouts, err
}
