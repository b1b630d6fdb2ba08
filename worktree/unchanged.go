package worktree

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/orch/orch/internal/git"
)

// leaveOutUnchanged takes back the new entries of files that still have the bytes
// that they were checked out with. Git makes those for a file that is older than
// its attributes, such as one with CRLF line ends or one that LFS should store.
// A worker may still convert such a file, in its scope, by staging it.
func (sn *snapshot) leaveOutUnchanged(ctx context.Context) (err error) {
	s := sn.w.slot
	var back []git.Change
	for _, path := range sn.add {
		old, tracked := s.base.Find(path)
		now, _ := sn.index.Find(path)
		suspect := tracked && old.Mode.IsFile() && now.Mode == old.Mode && now.ID() != old.ID() && now.Stat.Size == old.Stat.Size
		meant := sn.staged[path] && sn.w.inScope != nil && sn.w.inScope(path)
		if suspect && !meant && s.isAsCheckedOut(ctx, old, now.ID()) {
			back = append(back, git.Change{New: git.Entry{Path: path, Mode: old.Mode, ID: old.ID()}})
		}
	}
	sn.index, err = s.applyChanges(ctx, sn.index, back)
	return err
}

// isAsCheckedOut reports whether a file has the bytes that a checkout of old gives.
// added is the id that git gives it now. Git is asked only if it converts the file both ways.
func (s *slot) isAsCheckedOut(ctx context.Context, old git.IndexEntry, added string) bool {
	file := filepath.Join(s.dir, old.Path)
	if id := s.pool.unconvertedID(file); slices.Contains([]string{old.ID(), added, ""}, id) {
		return id == old.ID()
	}
	if old.Stat.Size > maxComparedSize {
		return false
	}
	given, gitErr := s.git().Smudged(ctx, git.Entry{Path: old.Path, ID: old.ID()})
	now, err := os.ReadFile(file)
	return gitErr == nil && err == nil && bytes.Equal(given, now)
}

// maxComparedSize bounds the files that are compared in memory.
const maxComparedSize = 16 << 20

// unconvertedID is the id of a blob with just the bytes of a regular file, or "".
func (p *Pool) unconvertedID(path string) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	if p.idSize() == sha1.Size {
		digest = sha1.New()
	}
	fmt.Fprintf(digest, "blob %d\x00", stampOf(path).Size)
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}
