package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
)

type reviewInput struct {
	whichRun
	Subject string `json:"subject,omitempty" jsonschema:"a worker's id, a branch, or integration"`
	Stat    bool   `json:"stat,omitempty" jsonschema:"list the files and leave the diff out"`
	Path    string `json:"path,omitempty" jsonschema:"show only the files that this path or pattern matches"`
}

// cutReview is a review with a word on what it lacks, if anything.
type cutReview struct {
	Cut string `json:"cut,omitempty"`
	diffview.Review
}

func (s *server) review(ctx context.Context, in reviewInput) (output, error) {
	args := []string{"review", "--json", in.flag()}
	if in.Stat || in.Subject == "" {
		args = append(args, "--stat")
	}
	whole, err := s.orch(ctx, withOptional(args, in.Subject)...)
	if err != nil {
		return nil, err
	}
	if in.Path == "" && len(whole) <= maxResult {
		return whole, nil
	}
	var r cutReview
	if err := json.Unmarshal(whole, &r.Review); err != nil {
		return nil, fmt.Errorf("read the review: %w", err)
	}
	if in.Path != "" {
		if err := r.keep(in.Path); err != nil {
			return nil, err
		}
	}
	return r.fit(), nil
}

func (r *cutReview) diffs() (diffs []*diffview.Diff) {
	for _, change := range r.Changes {
		diffs = append(diffs, &change.Diff)
		for _, round := range change.Rounds {
			diffs = append(diffs, &round.Diff)
		}
	}
	return diffs
}

// keep leaves out the files that path does not match.
func (r *cutReview) keep(path string) error {
	pattern, err := scope.Compile(path)
	if err != nil {
		return err
	}
	kept := 0
	for _, diff := range r.diffs() {
		diff.Files = slices.DeleteFunc(diff.Files, func(f *diffview.File) bool { return !pattern.Match(f.Path) && !pattern.Match(f.OldPath) })
		kept += len(diff.Files)
	}
	if kept == 0 {
		return fmt.Errorf("no changed file matches %q: call review with stat to list them", path)
	}
	return nil
}

// fit returns r within maxResult. Whole files' lines go first, and the file list last.
func (r *cutReview) fit() output {
	if whole := encode(r); len(whole) <= maxResult {
		return whole
	}
	var files []*diffview.File
	hunks := map[*diffview.File][]diffview.Hunk{}
	for _, diff := range r.diffs() {
		for _, f := range diff.Files {
			if len(f.Hunks) > 0 {
				files, hunks[f], f.Hunks = append(files, f), f.Hunks, nil
			}
		}
	}
	const forCut = 2000
	limit := text.Number(maxResult)
	bare := encode(r)
	room := maxResult - forCut - len(bare)
	if room < 0 {
		return fmt.Appendf(nil, "This is cut at %s bytes, and has no lines. Give a subject, and a path for fewer files.\n%s", limit, bare[:maxResult-forCut])
	}
	var left []string
	for _, f := range files {
		if size := len(encode(hunks[f])) + len(`,"hunks":`); size <= room {
			f.Hunks, room = hunks[f], room-size
		} else {
			left = append(left, text.Clip(f.Path, 80))
		}
	}
	r.Cut = fmt.Sprintf("A result has %s bytes at most, so this lacks the lines of %s: give one as path.", limit, text.List(left, 5))
	if len(files) == 1 {
		files[0].Hunks = firstLines(hunks[files[0]], room)
		r.Cut = fmt.Sprintf("A result has %s bytes at most, so this has only the file's first lines: `git diff BASE COMMIT -- PATH` prints all.", limit)
	}
	return encode(r)
}

// firstLines returns as much of hunks as has room.
func firstLines(hunks []diffview.Hunk, room int) []diffview.Hunk {
	for i, hunk := range hunks {
		room -= len(encode(hunk.Section)) + len(`{"section":,"lines":[]},`)
		for j, line := range hunk.Lines {
			room -= len(encode(line)) + len(",")
			if room < 0 {
				hunks[i].Lines = hunk.Lines[:j]
				return hunks[:i+1]
			}
		}
	}
	return hunks
}

func encode(v any) []byte {
	data, _ := json.Marshal(v) // it was read from JSON
	return data
}
