package git

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
)

// Git reads and writes a whole index to change one entry. To spare it that, a
// caller has git change a [Index.Part], and puts the result back with
// [Index.Replace]. Entries are only ever moved here: git makes every one.

// Part returns an index of just the entries that git needs to update or check
// out the given paths: their own, those that they would displace, and the
// attribute files above them.
func (x *Index) Part(paths []string) *Index {
	var picked []int
	pick := func(path string) {
		if i := x.search(path); i < x.Len() && x.Path(i) == path {
			picked = append(picked, i)
		}
	}
	above := map[string]bool{}
	for _, path := range paths {
		pick(path)
		for i, end := x.Under(path); i < end; i++ {
			picked = append(picked, i)
		}
		for dir := path; dir != "" && !above[parent(dir)]; dir = parent(dir) {
			above[parent(dir)] = true
			pick(parent(dir))
			pick(child(parent(dir), ".gitattributes"))
		}
	}
	slices.Sort(picked)
	b := newIndexBuilder(x, 0, len(picked))
	for _, i := range slices.Compact(picked) {
		b.add(x, i, i+1)
	}
	return b.finish(map[string]string{}, "")
}

// Replace returns x with the entries of part replaced by those of edited.
func (x *Index) Replace(part, edited *Index) *Index {
	var paths []string
	for _, from := range []*Index{part, edited} {
		for i := range from.Len() {
			paths = append(paths, from.Path(i))
		}
	}
	slices.Sort(paths)
	newer := x
	if edited.word(4) > x.word(4) {
		newer = edited
	}
	b, next := newIndexBuilder(newer, len(x.data)+len(edited.data), x.Len()+edited.Len()), 0
	trees, encoded := maps.Clone(x.trees), x.encoded
	for _, path := range slices.Compact(paths) {
		at := x.search(path)
		b.add(x, next, at)
		was, existed := x.Find(path)
		next = at
		if existed {
			next++
		}
		is, exists := edited.Find(path)
		if exists {
			i := edited.search(path)
			b.add(edited, i, i+1)
		}
		for dir := path; dir != "" && (was.Mode != is.Mode || was.id != is.id); dir = parent(dir) {
			delete(trees, parent(dir))
			encoded = ""
		}
	}
	b.add(x, next, x.Len())
	return b.finish(trees, encoded)
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '/'))] }

func child(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

type indexBuilder struct {
	data    strings.Builder
	offsets []uint32
	idSize  int
}

// newIndexBuilder starts an index of the same version as like.
func newIndexBuilder(like *Index, size, entries int) *indexBuilder {
	b := &indexBuilder{idSize: like.idSize, offsets: make([]uint32, 0, entries+1)}
	b.data.Grow(size)
	b.data.WriteString(like.data[:indexHeaderSize]) // WriteTo puts in the count
	return b
}

func (b *indexBuilder) add(from *Index, first, end int) {
	shift := uint32(b.data.Len()) - from.offsets[first]
	for _, offset := range from.offsets[first:end] {
		b.offsets = append(b.offsets, offset+shift)
	}
	b.data.WriteString(from.data[from.offsets[first]:from.offsets[end]])
}

func (b *indexBuilder) finish(trees map[string]string, encoded string) *Index {
	offsets := append(b.offsets, uint32(b.data.Len())) //nolint:gocritic // the builder is done with them
	return &Index{data: b.data.String(), idSize: b.idSize, offsets: offsets, trees: trees, encoded: encoded}
}

// WriteTo writes the index file.
func (x *Index) WriteTo(w io.Writer) (int64, error) {
	checksum := sha1.New()
	if x.idSize == sha256.Size {
		checksum = sha256.New()
	}
	var extension []byte
	if len(x.trees) > 0 {
		if x.encoded == "" {
			x.encoded = string(x.appendTree(nil, "", ""))
		}
		extension = append(binary.BigEndian.AppendUint32([]byte(treeExtension), uint32(len(x.encoded))), x.encoded...)
	}
	header := binary.BigEndian.AppendUint32([]byte(x.data[:8]), uint32(x.Len()))
	// The plain Reader hides WriteTo, which would copy all entries at once.
	content := struct{ io.Reader }{io.MultiReader(bytes.NewReader(header), strings.NewReader(x.data[indexHeaderSize:]), bytes.NewReader(extension))}
	n, err := io.CopyBuffer(io.MultiWriter(w, checksum), content, make([]byte, min(len(x.data)+len(extension), 256<<10)))
	if err != nil {
		return n, err
	}
	last, err := w.Write(checksum.Sum(nil))
	return n + int64(last), err
}
