package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/run/store"
)

// Write writes all of the run's reports. A reader sees each file whole, as it
// was before or as it is after.
func Write(run *store.Run) error {
	if err := WriteTaskState(run); err != nil {
		return err
	}
	mergeReport, err := MergeReport(run)
	attempts, encodeErr := json.MarshalIndent(newDelegation(run), "", "  ")
	if err := cmp.Or(err, encodeErr); err != nil {
		return err
	}
	paths := pathsOf(run)
	err = errors.Join(replace(paths.MergeReport, mergeReport), replace(paths.Delegation, string(attempts)+"\n"))
	for _, p := range packets(run) {
		packet, renderErr := p.render(run)
		if renderErr != nil {
			return renderErr
		}
		err = cmp.Or(err, replace(filepath.Join(run.ReportDir(), "reviews", p.name+".md"), packet))
	}
	return err
}

// WriteTaskState writes task_state.md alone, which is cheap enough to do as
// reports arrive.
func WriteTaskState(run *store.Run) error {
	state, err := taskState(run)
	if err != nil {
		return err
	}
	if err := Hide(run); err != nil {
		return err
	}
	if err := replace(pathsOf(run).TaskState, state); err != nil {
		return err
	}
	return pointLatest(run, filepath.Join(filepath.Dir(run.ReportDir()), "latest"))
}

// Hide makes git ignore the reports. A run does so before its workers start,
// since the person may well `git add .` while they work.
func Hide(run *store.Run) error {
	const everything = "*\n"
	path := filepath.Join(filepath.Dir(run.ReportDir()), ".gitignore")
	if old, err := os.ReadFile(path); err == nil && string(old) == everything {
		return nil
	}
	// In place: nothing would hide a temporary file.
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(everything), 0o644))
}

// pointLatest points link at run, unless another run has been active since.
func pointLatest(run *store.Run, link string) error {
	current, _ := os.Readlink(link) // there may be none yet
	if current == run.ID {
		return nil
	}
	ids, err := store.Store{Dir: filepath.Dir(run.Dir)}.IDs()
	if err != nil {
		return err
	}
	if current != "" && len(ids) > 0 && ids[0] != run.ID {
		return nil
	}
	return atomicfile.Symlink(run.ID, link)
}

// replace does not sync: after a crash, the journal gives the file again.
func replace(path, text string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, []byte(text), 0o644)); err != nil {
		return fmt.Errorf("write %s: %w", filepath.Base(path), err)
	}
	return nil
}
