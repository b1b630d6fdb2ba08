package proc

import (
	"strings"
	"sync"
)

// Tail is a writer that keeps the end of what it is given. It is safe for
// concurrent use.
type Tail struct {
	mu   sync.Mutex
	size int
	kept []byte
}

// NewTail returns a Tail that keeps the last n bytes.
func NewTail(n int) *Tail { return &Tail{size: n} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, t.last(p)...)
	if len(t.kept) > 2*t.size {
		t.kept = append(t.kept[:0], t.last(t.kept)...)
	}
	return len(p), nil
}

// String returns the kept bytes, less those that are not valid UTF-8, such as
// half a character at the cut.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.last(t.kept)), "")
}

func (t *Tail) last(p []byte) []byte { return p[max(0, len(p)-t.size):] }
