package job

import (
	"fmt"
	"strconv"

	"github.com/orch/orch/internal/text"
)

// Comment is what a person says about some lines of a worker's work, about a file, or about all of it.
type Comment struct {
	// Number counts a run's comments from 1. The run sets it.
	Number int `json:"number,omitempty"`
	// ID is the sender's own name for the comment. A run takes each ID once.
	ID     string `json:"id,omitempty"`
	Author string `json:"author,omitempty"`

	File string `json:"file,omitempty"`
	// Line is 0 for the whole file. EndLine is the last line of a range, or 0.
	Line    int `json:"line,omitempty"`
	EndLine int `json:"end_line,omitempty"`
	// OldSide says that the lines are those of the file before the change.
	OldSide bool `json:"old_side,omitempty"`
	// Quote is the lines as the person saw them.
	Quote string `json:"quote,omitempty"`

	Text string `json:"text"`
}

// Place says what the comment is about, such as "main.go:12-14".
func (c Comment) Place() string {
	if c.File == "" {
		return "the whole change"
	}
	place := text.Path(c.File)
	if c.Line > 0 {
		place += fmt.Sprintf(":%d", c.Line)
	}
	if c.EndLine > c.Line {
		place += fmt.Sprintf("-%d", c.EndLine)
	}
	if c.OldSide {
		place += " (before the change)"
	}
	return place
}

var commentNumber = text.Pattern(`(?i)^\W*(?:comment\W*(\d+)|(\d+)$)`)

// Comment returns the number of the comment that d answers, or 0 if it is about something else.
func (d Disposition) Comment() int {
	match := commentNumber().FindStringSubmatch(d.Finding)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1] + match[2]) // one that overflows names no comment
	return number
}
