package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/orch/orch/internal/runs"
	"github.com/orch/orch/internal/schedule"
	"github.com/orch/orch/internal/text"
)

// worthRemembering is the size of a journal that takes longer to replay than
// orch takes to start.
const worthRemembering = 64 << 10

// RecallSummary writes the summary of the run with the given id, or of the
// latest, without a replay, if [Summary] has made that very text before.
func RecallSummary(w io.Writer, store runs.Store, id string) (recalled bool, err error) {
	if id == "" {
		ids, _ := store.IDs() // the replay reports what is wrong
		if len(ids) == 0 {
			return false, nil
		}
		id = ids[0]
	}
	run := store.New(id)
	stored, _ := os.ReadFile(summaryPath(run))
	key, _ := summaryKey(run, text.ScreenOf(w))
	summary, found := bytes.CutPrefix(stored, []byte(key))
	if key == "" || !found {
		return false, nil
	}
	_, err = w.Write(summary)
	return true, err
}

// remember keeps the summary of a large run that has stopped. Nothing depends
// on its success.
func remember(run *runs.Run, screen text.Screen, summary string) {
	if run.Status == schedule.StatusRunning || run.BytesRead() < worthRemembering {
		return
	}
	if key, size := summaryKey(run, screen); key != "" && size == run.BytesRead() {
		_ = replace(summaryPath(run), key+summary)
	}
}

// summaryKey names all that a summary depends on, or is "".
func summaryKey(run *runs.Run, screen text.Screen) (key string, journalSize int64) {
	path, _ := os.Executable()
	program, programErr := os.Stat(path)
	journal, journalErr := os.Stat(run.JournalPath())
	if programErr != nil || journalErr != nil {
		return "", 0
	}
	return fmt.Sprintf("%d %d %d %d %q %q %v\n", journal.Size(), journal.ModTime().UnixNano(),
		program.Size(), program.ModTime().UnixNano(), run.Dir, run.Root, screen), journal.Size()
}

func summaryPath(run *runs.Run) string { return filepath.Join(run.Dir, "summary") }
