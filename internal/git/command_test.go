package git_test

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

// lateReader takes longer over its first piece than git's pipes are waited for.
type lateReader struct {
	got  bytes.Buffer
	once sync.Once
}

func (r *lateReader) Write(p []byte) (int, error) {
	r.once.Do(func() { time.Sleep(6 * time.Second) })
	return r.got.Write(p)
}

func TestASlowReaderGetsAllThatGitPrinted(t *testing.T) {
	t.Parallel()
	// More than one read takes, and little enough for git to end meanwhile.
	content := strings.Repeat("x", 60_000)
	repo := orchtest.NewRepo(t, orchtest.Files{"file": content})
	var reader lateReader

	err := git.At(repo.Dir).Git("cat-file", "blob", "HEAD:file").Stream(t.Context(), &reader)

	if err != nil || reader.got.Len() != len(content) {
		t.Errorf("got %d of %d bytes, and the error %v", reader.got.Len(), len(content), err)
	}
}
