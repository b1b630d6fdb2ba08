package review

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A file's patch is too large to read beyond any of these.
const (
	maxChangedLines = 5000
	maxPatchBytes   = 1 << 20
	maxLineBytes    = 16 << 10
)

const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeSubmodule  = "160000"
)

var errUnexpected = errors.New("git printed a diff in an unexpected form")

// parseStat reads `-z --raw --numstat`: a raw record for each file, and then a
// count for each in the same order.
func parseStat(fields []string) ([]*File, error) {
	next := func() string {
		if len(fields) == 0 {
			return ""
		}
		field := fields[0]
		fields = fields[1:]
		return field
	}
	files := []*File{}
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		raw := strings.Fields(next()[1:])
		if len(raw) != 5 {
			return nil, errUnexpected
		}
		f := &File{Status: status(raw[4][0]), Old: side(raw[0], raw[2]), New: side(raw[1], raw[3]), Path: next()}
		if f.Status == Renamed {
			f.OldPath, f.Path = f.Path, next()
		}
		files = append(files, f)
	}
	for _, f := range files {
		counts := strings.SplitN(next(), "\t", 3)
		if len(counts) != 3 {
			return nil, errUnexpected
		}
		if f.Status == Renamed {
			_, _ = next(), next()
		}
		f.Kind = kind(f, counts[0] == "-")
		f.Added, _ = strconv.Atoi(counts[0])
		f.Deleted, _ = strconv.Atoi(counts[1])
	}
	return files, nil
}

func side(mode, id string) Side {
	if mode == modeAbsent {
		return Side{}
	}
	return Side{Mode: mode, ID: id}
}

func status(letter byte) Status {
	switch letter {
	case 'A':
		return Added
	case 'D':
		return Deleted
	case 'R':
		return Renamed
	case 'T':
		return TypeChanged
	}
	return Modified
}

func kind(f *File, binary bool) Kind {
	mode := f.New.Mode
	if mode == "" {
		mode = f.Old.Mode
	}
	switch {
	case mode == modeSymlink:
		return Symlink
	case mode == modeSubmodule:
		return Submodule
	case binary:
		return Binary
	}
	return Text
}

// parsePatch gives files their hunks. The patch lists them in the same order,
// so the names in it, which are ambiguous, are never read.
func parsePatch(r *bufio.Reader, files []*File) error {
	var sections []*File
	for _, f := range files {
		sections = append(sections, f)
		if f.Status == TypeChanged { // a deletion and then an addition
			sections = append(sections, f)
		}
	}
	var p *hunkParser
	for {
		line, whole, err := readLine(r)
		switch {
		case errors.Is(err, io.EOF) && len(sections) == 0:
			return nil
		case err != nil:
			return err
		case strings.HasPrefix(line, "diff --git ") && len(sections) > 0:
			p, sections = &hunkParser{file: sections[0]}, sections[1:]
		case p == nil:
			return errUnexpected
		default:
			if err := p.take(line, whole); err != nil {
				return err
			}
		}
	}
}

// readLine returns the next line, or just its start if it overflows r's buffer.
func readLine(r *bufio.Reader) (line string, whole bool, err error) {
	chunk, err := r.ReadSlice('\n')
	line, whole = strings.TrimSuffix(string(chunk), "\n"), err == nil
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.ReadSlice('\n')
	}
	return line, whole, err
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
	var oldErr, newErr error
	p.old, oldErr = strconv.Atoi(before)
	p.new, newErr = strconv.Atoi(after)
	if oldErr != nil || newErr != nil {
		return fmt.Errorf("%w: %q", errUnexpected, line)
	}
	p.inHunk = true
	p.file.Hunks = append(p.file.Hunks, Hunk{Section: strings.TrimSpace(section)})
	return nil
}
