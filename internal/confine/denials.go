package confine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/orch/orch/internal/fspath"
	"github.com/orch/orch/internal/text"
)

const (
	maxLine       = 4 << 10
	maxComplaints = 100
	maxAdvice     = 3
)

// How programs report a denied write, and that they cannot gain privileges. The
// first letter is left out where its case varies.
var (
	deniedWrite     = []string{"ead-only file system", "ermission denied", "peration not permitted", "AccessDeniedException"}
	deniedPrivilege = []string{"no new privileges", "newuidmap", "must be owned by uid 0"}
)

// Denials is a writer that picks, from a job's output, the lines that tell of
// something denied. It is safe for concurrent use.
type Denials struct {
	mu      sync.Mutex
	partial []byte
	lines   []string
}

func (d *Denials) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.partial = append(d.partial, p...)
	text := d.partial
	end := bytes.LastIndexByte(text, '\n') + 1
	if complains(text[:end]) {
		for line := range bytes.Lines(text[:end]) {
			if len(d.lines) < maxComplaints && len(line) <= maxLine && complains(line) {
				d.lines = append(d.lines, string(line))
			}
		}
	}
	d.partial = append(d.partial[:0], text[max(end, len(text)-maxLine):]...)
	return len(p), nil
}

func complains(text []byte) bool {
	holds := func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) }
	return slices.ContainsFunc(deniedWrite, holds) || slices.ContainsFunc(deniedPrivilege, holds)
}

var pathInText = text.Pattern(`['"‘](/[^'"’]+)['"’]|(?:^|[\s(=])(/[^\s'"’:,;)]+)`)

// Advice tells the user what b has denied, and which line of the plan would allow
// it. Tools try git's settings and carry on, so the repository's own files are
// named only if the job has failed.
func (d *Denials) Advice(b Box, failed bool) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if b.sandbox.Name == "" {
		return nil
	}
	var advice []string
	for _, line := range d.lines {
		said := b.explain(line, failed)
		if said != "" && len(advice) < maxAdvice && !slices.Contains(advice, said) {
			advice = append(advice, said)
		}
	}
	return advice
}

func (b Box) explain(line string, failed bool) string {
	if slices.ContainsFunc(deniedPrivilege, func(phrase string) bool { return strings.Contains(line, phrase) }) {
		return "nothing can gain privileges in the sandbox, as sudo and rootless podman must; to allow that, add `sandbox: off` to the plan or .orch/config.yaml"
	}
	// The last path is what was written: one before it may be the program, or a source.
	for _, match := range slices.Backward(pathInText().FindAllStringSubmatch(line, -1)) {
		path := fspath.Physical(filepath.Clean(match[1] + match[2]))
		shared := slices.ContainsFunc(b.shared, func(dir string) bool { return fspath.Holds(dir, path) })
		switch {
		case b.policy.allows(path) && !b.takesNoEntry(filepath.Dir(firstMissing(path))):
			return ""
		case shared && !failed:
			return ""
		case shared:
			return fmt.Sprintf("the sandbox denied a write to %s, which is shared with you and other workers; if that is meant, add `writable: [%s]` to the plan or .orch/config.yaml", path, listing(path))
		}
		return b.explainWrite(path)
	}
	return ""
}

// explainWrite names path's directory, since programs write beside a file to
// replace it, unless that would open what the box protects.
func (b Box) explainWrite(path string) string {
	toList := firstMissing(path)
	if parent := filepath.Dir(toList); toList == path && !b.policy.protectsWithin(parent) {
		toList = parent
	}
	said := fmt.Sprintf("the sandbox denied a write to %s; to allow it, add `writable: [%s]` to the plan or .orch/config.yaml", path, listing(toList))
	if toList == path && !fspath.Exists(path) {
		said += " (if it is a file, create it first)"
	}
	return said
}

// firstMissing is the outermost part of path that does not exist, or else path.
func firstMissing(path string) string {
	for !fspath.Exists(filepath.Dir(path)) {
		path = filepath.Dir(path)
	}
	return path
}

// listing is path as a plan would list it.
func listing(path string) string {
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && fspath.Holds(home, path) {
		path = "~/" + strings.TrimPrefix(path[len(home):], "/")
	}
	if strings.ContainsAny(path, " ,:#[]{}\"'\\") {
		return strconv.Quote(path)
	}
	return path
}
