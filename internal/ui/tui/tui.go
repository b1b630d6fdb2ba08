// Package tui is the live view of a run. It follows the journal like any other
// reader, so the process that drives the run and `orch status --watch` show
// the same thing.
package tui

import (
	"context"
	"errors"
	"io"
	"slices"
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
	// Send delivers a message, an answer or an approval.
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

// model is the view's state: the list of workers, with perhaps a pane over it
// or a prompt under it.
type model struct {
	Options
	ctx     context.Context
	changes <-chan struct{}
	now     func() time.Time
	screen  text.Screen
	height  int

	// chosen is the worker that the person moved to. Until then, the cursor
	// stays on whoever needs attention most.
	chosen string
	pane   *pane
	prompt *prompt
	notice string

	ticking bool
	err     error
}

type (
	changedMsg struct{}
	tickMsg    struct{}
)

func (m *model) Init() tea.Cmd { return m.awaitChange }

func (m *model) awaitChange() tea.Msg {
	if _, open := <-m.changes; !open {
		return nil
	}
	time.Sleep(frame)
	return changedMsg{}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.screen.Width, m.height = max(msg.Width, 1), msg.Height
		cmd = m.reloadPane()
	case changedMsg:
		m.err = m.Run.Refresh(nil)
		cmd = tea.Batch(m.awaitChange, m.followLog())
	case tickMsg:
		m.ticking, cmd = false, tea.Batch(m.followLog(), m.followDiff())
	case contentMsg:
		msg.pane.lines, msg.pane.reading = msg.lines, false // if it has closed, nobody sees them
	case tea.PasteMsg:
		m.prompt.insert(msg.Content)
	case tea.KeyPressMsg:
		m.notice = ""
		cmd = m.press(msg)
	}
	if m.err != nil || m.over() && m.pane == nil && m.prompt == nil {
		return m, tea.Quit
	}
	return m, tea.Batch(cmd, m.tick())
}

// over reports whether there is nothing left to watch. A watcher stays with a
// run that waits for a person, who may be the one watching.
func (m *model) over() bool {
	return !m.Run.Live && (m.Driving || m.Run.Status != schedule.StatusWaiting)
}

// tick keeps the clocks going while the run does.
func (m *model) tick() tea.Cmd {
	if m.ticking || !m.Run.Live {
		return nil
	}
	m.ticking = true
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tickMsg{} })
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		m.err = ErrInterrupted
		return nil
	case name == "ctrl+z":
		return tea.Suspend
	case m.prompt != nil:
		m.pressInPrompt(key)
		return nil
	case m.pane != nil:
		return m.pressInPane(name)
	}
	workers := m.ordered()
	at := m.cursor(workers)
	switch name {
	case "l", "enter":
		return m.openLog(workers[at])
	case "d":
		return m.openDiff(workers[at])
	case "v":
		return m.openLog(nil)
	case "a":
		m.openPrompt(workers, at)
	case "p":
		m.openPick(workers[at])
	case "t":
		m.openMessage(schedule.Tell{Worker: workers[at].ID})
	case "T":
		m.openMessage(schedule.Tell{All: true})
	case "q", "esc":
		if !m.Driving {
			return tea.Quit
		}
		m.notice = "Ctrl-C stops the run and keeps its work."
	default:
		if to, moved := move(name, at, m.listHeight(), len(workers)-1); moved {
			m.chosen = workers[to].ID
		}
	}
	return nil
}

// move applies a key of movement to a position from 0 to last.
func move(key string, at, page, last int) (to int, moved bool) {
	switch key {
	case "down", "j":
		at++
	case "up", "k":
		at--
	case "pgdown", "space", "ctrl+f":
		at += page
	case "pgup", "b", "ctrl+b":
		at -= page
	case "home", "g":
		at = 0
	case "end", "G":
		at = last
	default:
		return at, false
	}
	return max(0, min(at, last)), true
}

func urgency(a, b *schedule.Task) int {
	order := []schedule.TaskStatus{
		schedule.TaskBlocked, schedule.TaskRunning, schedule.TaskFailed,
		schedule.TaskPlanned, schedule.TaskPassed, schedule.TaskSkipped,
	}
	return slices.Index(order, a.Status) - slices.Index(order, b.Status)
}

// ordered is the plan's order while everyone fits on the screen, so that rows
// hold still. Otherwise those that need attention come first.
func (m *model) ordered() []*schedule.Task {
	workers := slices.Clone(m.Run.AllTasks)
	if len(workers) > m.listHeight() {
		slices.SortStableFunc(workers, urgency)
	}
	return workers
}

func (m *model) cursor(tasks []*schedule.Task) int {
	if at := slices.IndexFunc(tasks, func(t *schedule.Task) bool { return t.ID == m.chosen }); at >= 0 {
		return at
	}
	return slices.Index(tasks, slices.MinFunc(tasks, urgency))
}
