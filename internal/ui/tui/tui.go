// Package tui is the live view of a run. It follows the journal like any other
// reader, so the process that drives the run and `orch status --watch` show
// the same thing.
package tui

import (
	"context"
	"errors"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// ErrInterrupted means that the person pressed Ctrl-C, which in the view is a
// key and not a signal.
var ErrInterrupted = errors.New("interrupted")

// Options say what to show, and where.
type Options struct {
	Repo *git.Repo
	// Run is the view's to refresh until Watch returns.
	Run *store.Run
	In  io.Reader
	Out io.Writer
	// Send delivers an answer or an approval.
	Send func(schedule.Request) error
	// Driving says that this process drives the run, so leaving means stopping it.
	Driving bool
}

// A low frame rate leaves the processor to the workers. Events are gathered
// over the same interval.
const (
	framesPerSecond = 15
	frame           = time.Second / framesPerSecond
)

// Watch shows the run until it ends, ctx ends or the person leaves. It leaves
// the terminal as it found it.
func Watch(ctx context.Context, opts Options) error {
	following, stop := context.WithCancel(ctx)
	defer stop()
	changes, err := opts.Run.Changes(following)
	if err != nil {
		return err
	}
	m := &model{Options: opts, ctx: following, changes: changes, screen: text.ScreenOf(opts.Out), now: time.Now}
	program := tea.NewProgram(m, tea.WithInput(opts.In), tea.WithOutput(opts.Out), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())
	defer context.AfterFunc(following, program.Quit)()
	_, err = program.Run()
	return errors.Join(m.err, err)
}
