package diffview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// A file's patch is too large to read beyond any of these.
const (
	maxChangedLines = 5000
	maxPatchBytes   = 1 << 20
	maxLineBytes    = 16 << 10
)

var errUnexpected = errors.New("git printed a diff in an unexpected form")

func fileOf(c git.Change) *File {
	f := &File{Path: c.New.Path, Status: cmp.Or(statuses[c.Status], Modified), Old: side(c.Old), New: side(c.New), Added: c.Added, Deleted: c.Deleted, Kind: Text}
	if f.Status == Renamed {
		f.OldPath = c.Old.Path
	}
	switch mode := cmp.Or(c.New.Mode, c.Old.Mode); {
	case mode == filemode.Symlink:
		f.Kind = Symlink
	case mode == filemode.Submodule:
		f.Kind = Submodule
	case c.Binary:
		f.Kind = Binary
	}
	return f
}

func side(e git.Entry) Side {
	if e.Mode == filemode.Empty {
		return Side{}
	}
	return Side{Mode: strconv.FormatUint(uint64(e.Mode), 8), ID: e.ID, mode: e.Mode}
}

// statuses spells out git's letters.
var statuses = map[byte]Status{'A': Added, 'D': Deleted, 'R': Renamed, 'T': TypeChanged}

// parsePatch gives files their hunks, from the patch that write writes. That lists
// them in the same order, so the names in it, which are ambiguous, are never read.
func parsePatch(files []*File, write func(io.Writer) error) error {
	var sections []*File
	for _, f := range files {
		sections = append(sections, f)
		if f.Status == TypeChanged { // a deletion and then an addition
			sections = append(sections, f)
		}
	}
	var p *hunkParser
	var fault error
	err := write(&text.LineWriter{Limit: maxLineBytes, Line: func(start []byte, _ int) {
		switch line, whole := strings.CutSuffix(string(start), "\n"); {
		case fault != nil:
		case strings.HasPrefix(line, "diff --git ") && len(sections) > 0:
			p, sections = &hunkParser{file: sections[0]}, sections[1:]
		case p == nil:
			fault = errUnexpected
		default:
			fault = p.take(line, whole)
		}
	}})
	if err == nil && len(sections) > 0 {
		err = io.EOF
	}
	return cmp.Or(fault, err)
}

// hunkParser reads one file's section of a patch.
type hunkParser struct {
	file     *File
	inHunk   bool
	old, new int
	bytes    int
}

func (p *hunkParser) take(line string, whole bool) error {
	f := p.file
	p.bytes += len(line)
	if !whole || p.bytes > maxPatchBytes || f.Added+f.Deleted > maxChangedLines {
		f.Folded, f.Hunks = Large, nil
	}
	switch {
	case f.Folded == Large || line == "":
		return nil
	case line[0] == '@':
		return p.startHunk(line)
	case !p.inHunk:
		return nil
	}
	h := &f.Hunks[len(f.Hunks)-1]
	if line[0] == '\\' {
		h.Lines[len(h.Lines)-1].NoNewline = true
		return nil
	}
	l := Line{Text: line[1:]}
	if line[0] != '+' {
		l.Old = p.old
		p.old++
	}
	if line[0] != '-' {
		l.New = p.new
		p.new++
	}
	h.Lines = append(h.Lines, l)
	return nil
}

// startHunk reads a header such as "@@ -12,7 +12,9 @@ func main() {".
func (p *hunkParser) startHunk(line string) error {
	ranges, section, _ := strings.Cut(strings.TrimPrefix(line, "@@ -"), " @@")
	before, after, _ := strings.Cut(ranges, " +")
	before, _, _ = strings.Cut(before, ",")
	after, _, _ = strings.Cut(after, ",")
	if _, err := fmt.Sscan(before+" "+after, &p.old, &p.new); err != nil {
		return fmt.Errorf("%w: %q", errUnexpected, line)
	}
	p.inHunk = true
	p.file.Hunks = append(p.file.Hunks, Hunk{Section: strings.TrimSpace(section)})
	return nil
}
