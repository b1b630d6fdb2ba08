package pulls

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/git"
)

// recordVersion is the format that this orch writes.
const recordVersion = 1

// record is all that is remembered of one pull request. It is saved before
// anything is done on its word.
type record struct {
	Version int `json:"version"`
	// Taken has the key of everything that a round has been given, unless that was given up.
	Taken []string `json:"taken,omitempty"`
	// Begun counts all rounds, and Counted those that count towards the limit:
	// all but follow-ups, and the merges of the base that needed no agent.
	Begun   int `json:"begun"`
	Counted int `json:"counted"`
	// CostUSD is that of the rounds that are over.
	CostUSD float64 `json:"cost_usd,omitempty"`
	// LastRun is the run of the latest round.
	LastRun string `json:"last_run,omitempty"`

	// Round is the one that is under way.
	Round *round `json:"round,omitempty"`
	// Replies may not have been posted yet.
	Replies []reply `json:"replies,omitempty"`
	// Unmergeable is the head that the base could not be merged into.
	Unmergeable string `json:"unmergeable,omitempty"`
	// Broken is a merge of the base that has yet to be mended.
	Broken *brokenMerge `json:"broken,omitempty"`
}

// round is one run, whose work goes on top of Head. It has either Items or a Base.
type round struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
	// Start is what the workers start from: Head, or a merge into it that is not pushed.
	Start string `json:"start"`
	Items []item `json:"items,omitempty"`
	// Base is the commit to merge into Head.
	Base string `json:"base,omitempty"`
	// StandIn, if set, takes the place of Base in the run: see [pull.standIn].
	StandIn string `json:"stand_in,omitempty"`
	// Result is set once the run has ended.
	Result *result `json:"result,omitempty"`
}

// result is what has come of a round's run.
type result struct {
	Run string `json:"run"`
	// Waits says what a person must do before the run can end.
	Waits string `json:"-"`
	// Commit has passed the gates. It is "" if there is nothing to push.
	Commit string `json:"commit,omitempty"`
	// Answers has one for each item.
	Answers []answer `json:"answers,omitempty"`

	// The rest is about a merge of the base.
	ByAgent bool         `json:"by_agent,omitempty"`
	Refusal string       `json:"refusal,omitempty"`
	Broken  *brokenMerge `json:"broken,omitempty"`
}

// answer is what has come of one item.
type answer struct {
	// Passed says that its worker has passed, and Changed that the worker's work is in the commit.
	Passed  bool `json:"passed,omitempty"`
	Changed bool `json:"changed,omitempty"`
	// Text is the agent's word on it, or else why its work was refused. Anybody may read it.
	Text string `json:"text,omitempty"`
}

// brokenMerge is a merge into Head that has no conflict left, and fails validate.
type brokenMerge struct {
	Head   string `json:"head"`
	Commit string `json:"commit"`
	Log    string `json:"log"`
}

// commit is what the round under way has to push, or "".
func (r record) commit() string {
	if r.Round == nil || r.Round.Result == nil {
		return ""
	}
	return r.Round.Result.Commit
}

// recordPath is where the record of the pull request at url is kept.
func recordPath(repo *git.Repo, url string) string {
	return filepath.Join(repo.CommonDir, "orch", "pulls", path.Base(url)+"-"+keyOf(url)+".json")
}

func loadRecord(path string) (r record, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s is damaged; without it, orch goes by its replies on the pull request: %w", path, err)
	}
	if r.Version > recordVersion {
		return r, fmt.Errorf("%s was written by a newer orch: upgrade", path)
	}
	return r, nil
}

func (r record) save(path string) error {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.WriteDurably(path, data, 0o600)
}
