package serve

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// draft is a comment that has not been sent.
type draft struct {
	job.Comment
	Worker string `json:"worker"`
	// Blob is the version of the file that the lines are of.
	Blob string `json:"blob,omitempty"`
}

// drafts is a folder with a file for each draft. It lies with the run and not in the
// browser, whose storage belongs to a port, and so would not outlast the server.
type drafts string

func draftsOf(run *store.Run) drafts { return drafts(filepath.Join(run.Dir, "drafts")) }

var draftID = text.Pattern(`^[0-9a-f-]{1,64}$`)

func (d drafts) path(id string) (string, error) {
	if !draftID().MatchString(id) {
		return "", fmt.Errorf("%q is not the id of a draft", id)
	}
	return filepath.Join(string(d), id+".json"), nil
}

func (d drafts) put(kept draft) error {
	path, err := d.path(kept.ID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	data, _ := json.Marshal(kept) // it holds nothing that cannot be encoded
	return atomicfile.WriteDurably(path, data, 0o600)
}

func (d drafts) remove(id string) error {
	path, err := d.path(id)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// all returns the drafts in the order of their places.
func (d drafts) all() ([]draft, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []draft
	for _, entry := range entries {
		path := filepath.Join(string(d), entry.Name())
		data, err := os.ReadFile(path)
		if filepath.Ext(path) != ".json" || errors.Is(err, fs.ErrNotExist) { // it is being written, or was just removed
			continue
		} else if err != nil {
			return nil, err
		}
		var one draft
		if err := json.Unmarshal(data, &one); err != nil {
			return nil, fmt.Errorf("the draft %s is damaged; mend or delete it: %w", path, err)
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b draft) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return all, nil
}
