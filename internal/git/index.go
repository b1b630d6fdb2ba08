package git

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Index is an index file of version 2 or 3 that is neither split nor sparse,
// as gitformat-index(5) describes it. Its entries never change. It is for one
// goroutine at a time.
type Index struct {
	data    string // the header and the entries
	idSize  int
	offsets []uint32          // of each entry, and of their end
	trees   map[string]string // the raw id of each directory's tree, where it is known
	encoded string            // trees as the file has them, or "" once they have changed
}

// IndexEntry is a tracked path and what git saw of its file when it last looked.
type IndexEntry struct {
	Path         string
	Mode         filemode.FileMode
	Stat         Stat
	SkipWorktree bool
	id           string
}

// Stat is the part of a file's status that the index keeps, cut to 32 bits.
type Stat struct {
	Changed, ChangedNanos   uint32
	Modified, ModifiedNanos uint32
	Inode, Size             uint32
}

// ID is the id of the entry's object.
func (e IndexEntry) ID() string { return hex.EncodeToString([]byte(e.id)) }

const (
	indexHeaderSize = 12
	entryStatSize   = 40
	flagExtended    = 0x4000
	flagSkip        = 0x4000 // among the extended flags
	flagNameLength  = 0x0fff
)

var errDamagedIndex = errors.New("the index is damaged or of an unknown version")

// ParseIndex reads an index whose object ids are idSize bytes long.
func ParseIndex(data string, idSize int) (*Index, error) {
	x := &Index{data: data, idSize: idSize, trees: map[string]string{}}
	if len(data) < indexHeaderSize || data[:4] != "DIRC" || (x.word(4) != 2 && x.word(4) != 3) {
		return nil, errDamagedIndex
	}
	count, at := int(x.word(8)), indexHeaderSize
	x.offsets = make([]uint32, 0, min(count, len(data)/entryStatSize)+1)
	for range count {
		if at+entryStatSize+idSize+4 > len(data) {
			return nil, errDamagedIndex
		}
		_, end := x.name(at)
		if end < 0 {
			return nil, errDamagedIndex
		}
		x.offsets = append(x.offsets, uint32(at))
		at += (end - at + 8) &^ 7
	}
	x.offsets = append(x.offsets, uint32(at))
	if err := x.parseExtensions(at); err != nil {
		return nil, err
	}
	x.data = data[:at]
	return x, nil
}

// parseExtensions keeps only the cached trees. Git lets a reader drop any
// extension whose name is in upper case.
func (x *Index) parseExtensions(at int) error {
	end := len(x.data) - x.idSize // a checksum follows
	for at+8 <= end {
		name, start := x.data[at:at+4], at+8
		at = start + int(x.word(at+4))
		if at > end || name[0] < 'A' || name[0] > 'Z' {
			return errDamagedIndex
		}
		if name == treeExtension {
			x.encoded = strings.Clone(x.data[start:at])
			if rest, ok := x.parseTree("", x.encoded); !ok || rest != "" {
				return errDamagedIndex
			}
		}
	}
	if at != end {
		return errDamagedIndex
	}
	return nil
}

func (x *Index) word(at int) uint32 { return binary.BigEndian.Uint32([]byte(x.data[at : at+4])) }

// name locates the path of the entry at the given offset; end is negative if
// it runs past the data.
func (x *Index) name(at int) (start, end int) {
	start = at + entryStatSize + x.idSize + 2
	flags := x.word(start - 4)
	if flags&flagExtended != 0 {
		start += 2
	}
	end = start + int(flags&flagNameLength)
	for end < len(x.data) && x.data[end] != 0 { // only a very long path loops
		end++
	}
	if end >= len(x.data) {
		return start, -1
	}
	return start, end
}

// Len is the number of entries.
func (x *Index) Len() int { return len(x.offsets) - 1 }

// Path is the path of entry i. Entries are sorted by path.
func (x *Index) Path(i int) string {
	start, end := x.name(int(x.offsets[i]))
	return x.data[start:end]
}

// Mode is the mode of entry i.
func (x *Index) Mode(i int) filemode.FileMode {
	return filemode.FileMode(x.word(int(x.offsets[i]) + 24))
}

// Entry is all of entry i.
func (x *Index) Entry(i int) IndexEntry {
	at := int(x.offsets[i])
	flags := x.word(at + entryStatSize + x.idSize) // and the extended flags, if any
	return IndexEntry{
		Path: x.Path(i),
		Mode: x.Mode(i),
		Stat: Stat{
			Changed: x.word(at), ChangedNanos: x.word(at + 4),
			Modified: x.word(at + 8), ModifiedNanos: x.word(at + 12),
			Inode: x.word(at + 20), Size: x.word(at + 36),
		},
		SkipWorktree: (flags>>16)&flagExtended != 0 && flags&flagSkip != 0,
		id:           x.data[at+entryStatSize : at+entryStatSize+x.idSize],
	}
}

// Find returns the entry for path.
func (x *Index) Find(path string) (IndexEntry, bool) {
	if i := x.search(path); i < x.Len() && x.Path(i) == path {
		return x.Entry(i), true
	}
	return IndexEntry{}, false
}

// Under returns the range of the entries below dir; "" is the root.
func (x *Index) Under(dir string) (from, to int) {
	if dir == "" {
		return 0, x.Len()
	}
	return x.search(dir + "/"), x.search(dir + "0") // '0' follows '/'
}

// Children calls visit for the name of each file and directory directly in dir.
func (x *Index) Children(dir string, visit func(name string, entry int, isDir bool)) {
	prefix := len(dir)
	if dir != "" {
		prefix++
	}
	for i, end := x.Under(dir); i < end; {
		path := x.Path(i)
		name, _, isDir := strings.Cut(path[prefix:], "/")
		visit(name, i, isDir)
		i++
		if isDir {
			i = x.search(path[:prefix+len(name)] + "0")
		}
	}
}

func (x *Index) search(path string) int {
	return sort.Search(x.Len(), func(i int) bool { return x.Path(i) >= path })
}
