package attempt

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// ourMarker matches the first or last line of a conflict that orch made. Its
// label is a commit id, which tells it from a document about conflicts.
const ourMarker = `^(<{7,}|>{7,}) [0-9a-f]{40}`

// refuseMarkers fails work that still holds a conflict it was given.
func (a *attempt) refuseMarkers(ctx context.Context) error {
	if a.job.Kind == job.Work && a.job.Carry.Commit == "" {
		return nil
	}
	paths := slices.Clone(a.job.Conflicted)
	for _, file := range a.result.Files {
		paths = append(paths, file.Path)
	}
	var marked []string
	for some := range slices.Chunk(paths, 500) {
		args := append([]string{"grep", "--no-color", "--no-recurse-submodules", "-I", "-l", "-z", "-E", ourMarker, a.result.Commit, "--"}, some...)
		found, err := a.repo.Git(args...).Env("GIT_LITERAL_PATHSPECS=1").Fields(ctx)
		if err != nil && !git.Exited(err, 1) {
			return err
		}
		for _, name := range found {
			marked = append(marked, text.Path(strings.TrimPrefix(name, a.result.Commit+":")))
		}
	}
	if len(marked) > 0 {
		a.fail(job.ReasonConflict, "left conflict markers in %s", text.List(marked, 10))
	}
	return nil
}

// keepBothSides takes the markers out before a command regenerates a file,
// since tools such as `go mod tidy` cannot read past them.
func (a *attempt) keepBothSides(context.Context) error {
	if a.job.Worker.Run == "" {
		return nil
	}
	root, err := os.OpenRoot(a.tree.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range a.job.Conflicted {
		if info, err := root.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := root.ReadFile(path)
		if err != nil {
			return err
		}
		if err := root.WriteFile(path, bothSides(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func bothSides(content []byte) []byte {
	border := regexp.MustCompile(ourMarker)
	var out bytes.Buffer
	inConflict, inBase := false, false
	for line := range bytes.Lines(content) {
		switch {
		case border.Match(line):
			inConflict = line[0] == '<'
		case inConflict && bytes.HasPrefix(line, []byte("|||||||")):
			inBase = true
		case inConflict && bytes.HasPrefix(line, []byte("=======")):
			inBase = false
		case !inBase:
			out.Write(line)
		}
	}
	return out.Bytes()
}
