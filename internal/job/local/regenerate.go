package local

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
)

// regenerate runs a merge.regenerate command, on files without markers, since few
// tools can read past them. It offers both sides' lines first, which keeps the
// versions in a go.mod. Those make nonsense of a lock file in JSON or TOML, so a
// command that fails is given the earlier side alone.
func (e *execution) regenerate(ctx context.Context) error {
	root, err := os.OpenRoot(e.tree.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	conflicted := map[string][]byte{}
	for _, path := range e.job.Conflicted {
		if info, _ := root.Lstat(path); info == nil || !info.Mode().IsRegular() {
			continue
		}
		if conflicted[path], err = root.ReadFile(path); err != nil {
			return err
		}
	}
	try := func(keepLater bool) error {
		for path, content := range conflicted {
			if err := root.WriteFile(path, unmark(content, keepLater), 0o644); err != nil {
				return err
			}
		}
		return e.perform(ctx)
	}
	if err := try(true); err != nil {
		return err
	}
	if e.result.Reason != job.ReasonExit {
		return nil
	}
	if _, err := fmt.Fprintln(e.out.Log, "orch: trying again with the earlier side of each conflict alone"); err != nil {
		return err
	}
	return try(false)
}

// unmark replaces each conflict with its earlier side, or with both.
func unmark(content []byte, keepLater bool) []byte {
	border := regexp.MustCompile(gate.OurMarker)
	var out bytes.Buffer
	var divider []byte // set within the earlier side
	inLater := false
	for line := range bytes.Lines(content) {
		switch {
		case border.Match(line) && line[0] == '<':
			divider = bytes.Repeat([]byte("="), bytes.IndexByte(line, ' '))
		case border.Match(line):
			inLater = false
		case divider != nil && bytes.Equal(bytes.TrimRight(line, "\r\n"), divider):
			divider, inLater = nil, true
		case keepLater || !inLater:
			out.Write(line)
		}
	}
	return out.Bytes()
}
