package brief

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

const (
	maxFiles = 5 // unless the worker's context names more
	// FilesBudget is how many bytes of files a brief holds.
	FilesBudget = 64 << 10
	// Each file in a brief gets this much. Those for which that leaves no room are only named.
	leastShare = 2 << 10
	// fileOverhead is for the heading and the fences around a file.
	fileOverhead = 64
)

// file is one file of a context package.
type file struct {
	Path     string `json:"path"`
	Content  string `json:"content"`
	Language string `json:"language"`
	// RelevantSections are the line ranges, such as "10-50", that Content holds.
	RelevantSections []string `json:"relevantSections"`

	ranges []lineRange // what was asked for; none is the whole file
}

func paths(files []file) []string { return text.Each(files, func(f file) string { return f.Path }) }

// lineRange counts from 1 and includes both ends.
type lineRange struct{ first, last int }

// gatherFiles picks the files that the worker would open first. It starts no
// process unless the task names a path that exists.
func (b *Brief) gatherFiles(ctx context.Context) error {
	if b.job.Kind == job.Review {
		return nil
	}
	named, dirs := b.namedFiles()
	mentioned := b.mentionedFiles()
	seeds := slices.Concat(paths(named), mentioned)
	visible, err := b.visibleFiles(ctx, slices.Concat(dirs, text.Each(seeds, path.Dir)))
	if err != nil {
		return err
	}
	seeds = slices.DeleteFunc(seeds, func(name string) bool { return !slices.Contains(visible, name) })
	b.addNamed(named, visible)
	inDirs := slices.DeleteFunc(slices.Clone(visible), func(name string) bool { return !slices.Contains(dirs, path.Dir(name)) })
	for _, name := range slices.Concat(inDirs, mentioned, neighbours(seeds, visible)) {
		if len(b.files) >= maxFiles {
			break
		}
		if slices.Contains(visible, name) && !slices.Contains(paths(b.files), name) {
			b.add(file{Path: name})
		}
	}
	b.fitFiles()
	return nil
}

// addNamed adds the files of the worker's context while there is room.
func (b *Brief) addNamed(named []file, visible []string) {
	room := int64(FilesBudget)
	for _, f := range named {
		var size int64
		if info := b.stat(f.Path); info != nil {
			size = info.Size()
		}
		share := min(size, leastShare) + fileOverhead
		switch isVisible := slices.Contains(visible, f.Path); {
		case isVisible && size > plan.MaxContextFile:
			b.warnf("context file %s is larger than 8 MiB, so the brief only names it", f.Path)
			b.unread = append(b.unread, f.Path)
		case isVisible && share > room:
			b.unread = append(b.unread, f.Path)
		case isVisible && b.add(f):
			room -= share
		default:
			b.warnf("context file %s is missing, ignored or not text, so the brief lacks it", f.Path)
		}
	}
}

// stat returns nil for what is not in the worktree.
func (b *Brief) stat(name string) os.FileInfo {
	if !filepath.IsLocal(name) {
		return nil
	}
	info, _ := os.Lstat(filepath.Join(b.dir, name))
	return info
}

// namedFiles reads the worker's context, whose entries may also be directories.
func (b *Brief) namedFiles() (files []file, dirs []string) {
	for _, entry := range b.job.Worker.Context {
		name, ranges := splitRange(entry)
		name = path.Clean(strings.TrimPrefix(name, "/"))
		if info := b.stat(name); info != nil && info.IsDir() {
			dirs = append(dirs, name)
		} else if i := slices.IndexFunc(files, func(f file) bool { return f.Path == name }); i < 0 {
			files = append(files, file{Path: name, ranges: ranges})
		} else if ranges == nil || files[i].ranges == nil {
			files[i].ranges = nil
		} else {
			files[i].ranges = append(files[i].ranges, ranges...)
		}
	}
	return files, dirs
}

// splitRange reads "path", "path:10" and "path:10-50".
func splitRange(entry string) (string, []lineRange) {
	colon := strings.LastIndexByte(entry, ':')
	from, to, _ := strings.Cut(entry[colon+1:], "-")
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(cmp.Or(to, from))
	if colon < 0 || cmp.Or(firstErr, lastErr) != nil {
		return entry, nil
	}
	return entry[:colon], []lineRange{{min(first, last), max(first, last)}}
}

func (b *Brief) mentionedFiles() []string {
	var names []string
	seen := map[string]bool{}
	for word := range strings.FieldsFuncSeq(b.job.Worker.Goal, func(r rune) bool { return strings.ContainsRune(" \t\r\n`'\"(),;:<>", r) }) {
		name := path.Clean(strings.TrimRight(word, ".!?"))
		if seen[name] || len(names) >= 4*maxFiles {
			continue
		}
		seen[name] = true
		if info := b.stat(name); info != nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
	}
	return names
}

// visibleFiles lists the files directly in dirs that git does not ignore.
func (b *Brief) visibleFiles(ctx context.Context, dirs []string) ([]string, error) {
	var pathspecs []string
	for _, dir := range dirs {
		if b.stat(dir) != nil {
			pathspecs = append(pathspecs, ":(glob)"+path.Join(git.EscapeGlob(dir), "*"))
		}
	}
	if len(pathspecs) == 0 {
		return nil, nil
	}
	return git.At(b.dir).List(ctx, git.Listing{Tracked: true, Untracked: true, Unignored: true, Under: pathspecs})
}

// neighbours ranks the files of the same kind beside the seeds: their tests and
// headers first, then type definitions, then the rest.
func neighbours(seeds, visible []string) []string {
	var ranked [3][]string
	for _, seed := range seeds {
		for _, name := range visible {
			if path.Dir(name) != path.Dir(seed) {
				continue
			}
			switch sameKind := path.Ext(name) == path.Ext(seed) && path.Ext(name) != ""; {
			case stem(name) == stem(seed) && stem(name) != "":
				ranked[0] = append(ranked[0], name)
			case sameKind && definesTypes(name):
				ranked[1] = append(ranked[1], name)
			case sameKind:
				ranked[2] = append(ranked[2], name)
			}
		}
	}
	return slices.Concat(ranked[:]...)
}

func stem(name string) string {
	base, _, _ := strings.Cut(path.Base(name), ".")
	return strings.TrimSuffix(strings.TrimPrefix(base, "test_"), "_test")
}

func definesTypes(name string) bool {
	switch strings.TrimSuffix(stem(name), "s") {
	case "type", "model", "schema", "interface":
		return true
	}
	return strings.HasSuffix(name, ".d.ts")
}

// add reads a file into the package, unless it is binary or a symlink, which
// could lead to an ignored file or out of the worktree.
func (b *Brief) add(f file) bool {
	if info := b.stat(f.Path); info == nil || !info.Mode().IsRegular() || info.Size() > plan.MaxContextFile {
		return false
	}
	opened, err := os.OpenInRoot(b.dir, f.Path)
	if err != nil {
		return false
	}
	defer opened.Close()
	data, err := io.ReadAll(opened)
	if err != nil {
		return false
	}
	f.Content = strings.ToValidUTF8(string(data), "")
	if strings.Contains(f.Content, "\x00") || len(f.Content) < len(data)*9/10 {
		return false
	}
	ext := strings.TrimPrefix(path.Ext(f.Path), ".")
	f.Language = cmp.Or(languages[ext], ext)
	b.files = append(b.files, f)
	return true
}

// fitFiles shares out the budget; what a small file leaves goes to the larger.
func (b *Brief) fitFiles() {
	bySize := make([]*file, len(b.files))
	for i := range b.files {
		bySize[i] = &b.files[i]
	}
	slices.SortStableFunc(bySize, func(x, y *file) int { return len(x.Content) - len(y.Content) })
	left := FilesBudget
	for i, f := range bySize {
		f.cut(max(leastShare, left/(len(bySize)-i)), b.job.Worker.Goal)
		left -= len(f.Content)
	}
}

// languages names a fence's language where that is not the file's extension.
var languages = map[string]string{
	"js": "javascript", "jsx": "javascript", "mjs": "javascript", "cjs": "javascript", "ts": "typescript", "tsx": "typescript",
	"py": "python", "rs": "rust", "rb": "ruby", "md": "markdown", "yml": "yaml", "h": "c", "txt": "text", "": "text",
}
