package worktree

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/text"
)

// foreignDepth is how far links are searched for in a directory outside the
// worktree, which may be of any size. It reaches node_modules/@scope/name.
const foreignDepth = 3

// LinkError means that a symbolic link leads from a worktree to code in the
// user's checkout, so that a check could pass on that.
type LinkError struct{ Link, Target string }

func (e *LinkError) Error() string {
	return fmt.Sprintf("%s leads to %s in your checkout, so a check would test that and not the work", text.Path(e.Link), text.Path(e.Target))
}

// RefuseLinksBack returns a [*LinkError] for a link in the worktree, in a
// directory that such a link leads to, or in a node_modules above the pool.
// Tracked links count only in a pristine lease, so that a worker can mend one.
func (w *Worktree) RefuseLinksBack() error {
	s := w.slot
	d, err := s.scan()
	if err != nil {
		return err
	}
	search := &linkSearch{slot: s, seen: pathSet{}}
	for _, root := range d.extra {
		s.walk(root, func(path string, entry fs.DirEntry) bool {
			if entry.Type() == fs.ModeSymlink {
				search.follow(path, filepath.Join(s.dir, path), foreignDepth)
			}
			return search.err == nil
		})
	}
	for i := range s.base.Len() {
		if w.pristine && s.base.Mode(i) == filemode.Symlink {
			search.follow(s.base.Path(i), filepath.Join(s.dir, s.base.Path(i)), foreignDepth)
		}
	}
	for dir := range parents(s.dir) {
		search.follow(dir+"/node_modules", dir+"/node_modules", foreignDepth)
	}
	return search.err
}

// linkSearch stops at its first error.
type linkSearch struct {
	slot *slot
	seen pathSet
	err  error
}

// follow looks at where path leads, and depth levels below that. Errors call it name.
func (ls *linkSearch) follow(name, path string, depth int) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return // it leads nowhere
	}
	if fspath.Holds(ls.slot.dir, target) || ls.seen[target] || ls.err != nil {
		return
	}
	ls.seen[target] = true
	_, isCode, err := ls.slot.pool.userCode(target)
	ls.err = err
	if isCode {
		ls.err = &LinkError{Link: name, Target: target}
	}
	if depth == 0 {
		return
	}
	entries, _ := os.ReadDir(target) // a file has none
	for _, entry := range entries {
		if entry.IsDir() || entry.Type() == fs.ModeSymlink {
			ls.follow(join(name, entry.Name()), filepath.Join(target, entry.Name()), depth-1)
		}
	}
}
