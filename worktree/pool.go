// Package worktree keeps a pool of git worktrees, lends each to one worker at
// a time, and turns whatever the worker left there into one commit.
//
// The pool saves a worktree's files to a ref before it resets or removes it, and
// touches only those that are provably its own. Leases are file locks, so several
// processes can share a pool, and one that dies leaves a record from which
// [Pool.Recover] saves its work.
package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/git"
)

// Options configure a [Pool].
type Options struct {
	// Repo is the user's checkout, or a bare repository.
	Repo string
	// Root is where pools live, each repository's in a directory of its own.
	// A relative path starts at Repo. The default is $XDG_STATE_HOME/orch.
	Root string
	// Copy holds gitignore patterns for untracked files that are copied from
	// Repo into each worktree, besides the ignored ones that .worktreeinclude names.
	Copy []string
	// Keep holds gitignore patterns for untracked paths that survive reuse.
	Keep []string
	// Sparse lists the directories to check out; none means all.
	Sparse []string
	// MaxIdle is how many worktrees Close leaves on disk; 0 means all.
	MaxIdle int
	// OnAbandoned is called for each lease with a Reminder whose holder died,
	// once its processes are ended and its files saved. It may be called on
	// several goroutines at once.
	OnAbandoned func(context.Context, Abandoned)
}

// Pool is a repository's worktrees. It is safe for concurrent use.
type Pool struct {
	opts     Options
	repo     *git.Repo
	config   git.Config
	dir      string
	recipe   string // digest of the settings that shape a checkout
	refs     *git.RefWriter
	writer   *git.TreeWriter
	identity *git.Identity
	copies   func() ([]string, error)
	trees    sync.Map // commit id → tree id
	watches  watchPolicy
	growth   growth
	// inMemory is [isInMemory] of dir, which must exist by the first call.
	inMemory func() bool

	unlocked bool // git-crypt has a key

	userDirs  []string                // the user's checkouts
	tracked   func() (pathSet, error) // in those
	pathLinks sync.Map                // directory on PATH → its links into those

	mu   sync.Mutex
	idle []*slot // still locked, so that what this process knows of them stays true
}

// Open returns the pool of a repository. It creates nothing until the first lease.
func Open(ctx context.Context, opts Options) (*Pool, error) {
	repo, err := git.Open(ctx, opts.Repo)
	if err != nil {
		return nil, err
	}
	config, err := repo.Config(ctx)
	if err != nil {
		return nil, err
	}
	p := &Pool{opts: opts, repo: repo, config: config, refs: repo.RefWriter(), writer: repo.TreeWriter(), identity: repo.Identity(), watches: defaultWatchPolicy}
	if p.dir, err = poolDir(repo, opts.Root); err != nil {
		return nil, err
	}
	p.recipe, p.userDirs, p.unlocked = p.digestSettings(), p.checkouts(), p.isUnlocked()
	p.tracked = sync.OnceValues(func() (pathSet, error) { return p.listTracked(context.WithoutCancel(ctx)) })
	p.inMemory = sync.OnceValue(func() bool { return isInMemory(p.dir) })
	p.copies = sync.OnceValues(func() ([]string, error) { return p.listCopies(context.WithoutCancel(ctx)) })
	return p, nil
}

func poolDir(repo *git.Repo, root string) (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); root == "" && filepath.IsAbs(state) {
		root = filepath.Join(state, "orch")
	} else if root == "" {
		root = "~/.local/state/orch"
	}
	if rest, ok := strings.CutPrefix(root, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find a place for worktrees: %w: set it, or set worktrees.root", err)
		}
		root = filepath.Join(home, rest)
	} else if !filepath.IsAbs(root) {
		root = filepath.Join(repo.Dir(), root)
	}
	name := filepath.Base(repo.CommonDir)
	if strings.HasPrefix(name, ".") {
		name = filepath.Base(filepath.Dir(repo.CommonDir))
	}
	digest := sha256.Sum256([]byte(repo.CommonDir))
	return fspath.Physical(filepath.Join(root, fmt.Sprintf("%s-%x", strings.TrimSuffix(name, ".git"), digest[:4]))), nil
}

// makeDir creates the pool's directory, which ignores itself in case it lies
// inside a checkout.
func (p *Pool) makeDir() error {
	ignore := filepath.Join(p.dir, ".gitignore")
	if stampOf(ignore).Size > 0 {
		return nil
	}
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return fmt.Errorf("make room for worktrees: %w: set worktrees.root to a directory that you can write", err)
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o666)
}

// Root is the directory that holds this repository's worktrees. The pool leaves
// alone whatever else is put there.
func (p *Pool) Root() string { return p.dir }

// Close gives up the idle worktrees, and removes those beyond MaxIdle. Release
// every lease first.
func (p *Pool) Close() error {
	p.unlockIdle()
	var err error
	if p.opts.MaxIdle > 0 {
		err = p.trim(context.Background(), p.opts.MaxIdle)
	}
	p.writer.Close()
	return errors.Join(err, p.refs.Close())
}

func (p *Pool) unlockIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, s := range idle {
		s.unlock()
	}
}

// takeIdle returns a worktree that this process used before, if possible one
// that holds the given tree.
func (p *Pool) takeIdle(tree string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	i := max(0, slices.IndexFunc(p.idle, func(s *slot) bool { return s.Tree == tree }))
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s
}

func (p *Pool) putIdle(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

// slotIDs lists the worktrees that have a record.
func (p *Pool) slotIDs() ([]string, error) {
	entries, err := os.ReadDir(p.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), recordSuffix); ok && isSlotID(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// treeOf returns the tree of a commit, given by its id.
func (p *Pool) treeOf(ctx context.Context, commit string) (string, error) {
	if tree, ok := p.trees.Load(commit); ok {
		return tree.(string), nil
	}
	tree, err := p.repo.Resolve(ctx, commit+"^{tree}")
	if err == nil {
		p.trees.Store(commit, tree)
	}
	return tree, err
}

func (p *Pool) reftable() bool { return p.config["extensions.refstorage"] == "reftable" }

func (p *Pool) isPartialClone() bool {
	for key := range p.config {
		if key == "extensions.partialclone" || strings.HasSuffix(key, ".promisor") {
			return true
		}
	}
	return false
}

// idSize is the length of an object id in bytes.
func (p *Pool) idSize() int {
	if p.config["extensions.objectformat"] == "sha256" {
		return 32
	}
	return 20
}

func (p *Pool) zeroID() string { return strings.Repeat("00", p.idSize()) }
