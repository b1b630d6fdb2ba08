package tui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/report"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
	"github.com/orch/orch/internal/ui/diffview"
)

// maxLogBytes is how much of a log's end a pane holds.
const maxLogBytes = 256 << 10

// pane is a log or a diff, over the whole screen.
type pane struct {
	title string
	// task is nil for the logs of validation.
	task *schedule.Task
	// job is nil for a diff.
	job     *schedule.Job
	logSize int64
	// unfinished marks the diff of an attempt that was under way, and reading a pane whose content is on its way.
	unfinished, reading bool

	lines []string
	top   int
	// pinned keeps the end in sight as the log grows.
	pinned bool
}

// contentMsg is what a pane is to hold.
type contentMsg struct {
	pane  *pane
	lines []string
}

// openLog shows the latest log of a task or, if t is nil, of validation.
func (m *model) openLog(t *schedule.Task) tea.Cmd {
	switch jobs := m.jobsOf(t); {
	case len(jobs) > 0:
		return m.showLog(t, jobs[len(jobs)-1])
	case t == nil:
		m.notice = "Nothing has been validated yet."
	default:
		m.notice = t.ID + " has not started."
	}
	return nil
}

func (m *model) jobsOf(t *schedule.Task) []*schedule.Job {
	if t != nil {
		return t.Jobs
	}
	return slices.DeleteFunc(slices.Clone(m.Run.Jobs), func(j *schedule.Job) bool { return j.Worker != "" })
}

func (m *model) showLog(t *schedule.Task, j *schedule.Job) tea.Cmd {
	title := report.Activity(j.JobStarted)
	if t != nil {
		title, m.chosen = t.ID+", "+title, t.ID
	}
	m.pane = &pane{title: "Log of " + title, task: t, job: j, pinned: true}
	return m.reloadPane()
}

func (m *model) openDiff(t *schedule.Task) tea.Cmd {
	if t.Work == nil && t.Writing() == nil {
		m.notice = t.ID + " has written nothing."
		return nil
	}
	m.chosen, m.pane = t.ID, &pane{title: "Diff of " + t.ID, task: t}
	return m.reloadPane()
}

// followLog reads an open log again if it has grown.
func (m *model) followLog() tea.Cmd {
	if m.pane == nil || m.pane.job == nil {
		return nil
	}
	info, _ := os.Stat(m.Run.LogPath(m.pane.job.ID)) // the job may not have made it yet
	if info == nil || info.Size() == m.pane.logSize {
		return nil
	}
	m.pane.logSize = info.Size()
	return m.reloadPane()
}

// followDiff reads an open diff again while its attempt is under way, and once after that.
func (m *model) followDiff() tea.Cmd {
	if m.pane == nil || !m.pane.unfinished || m.pane.reading {
		return nil
	}
	return m.reloadPane()
}

// reloadPane reads in the background, from a copy of what it needs of the run.
func (m *model) reloadPane() tea.Cmd {
	p, screen := m.pane, m.screen
	if p == nil {
		return nil
	}
	var read func() (string, error)
	if p.job != nil {
		path := m.Run.LogPath(p.job.ID)
		read = func() (string, error) { return readLog(path) }
	} else {
		r := diffview.OfWorker(m.Run, p.task)
		p.unfinished, p.reading = p.task.Writing() != nil, true
		if !p.unfinished {
			m.markSeen(p.task)
		}
		read = func() (string, error) { return m.drawDiff(r, screen) }
	}
	return func() tea.Msg {
		content, err := read()
		if err != nil {
			content = text.Block(err.Error())
		}
		content = strings.ReplaceAll(strings.TrimRight(content, "\n"), "\t", "    ")
		return contentMsg{p, strings.Split(ansi.Hardwrap(content, screen.Width, true), "\n")}
	}
}

func (m *model) markSeen(t *schedule.Task) {
	if err := m.Run.MarkSeen(map[string]string{t.ID: t.Result().Tree}); err != nil {
		m.notice = text.Line(err.Error())
	}
}

func (m *model) drawDiff(r *diffview.Review, screen text.Screen) (string, error) {
	if err := r.Load(m.ctx, m.Repo, diffview.WithLines); err != nil {
		return "", err
	}
	var out strings.Builder
	err := diffview.Terminal{Screen: screen}.Write(&out, r, diffview.WithLines)
	return out.String(), err
}

func readLog(path string) (string, error) {
	const nothing = "(no output)"
	log, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nothing, nil
	} else if err != nil {
		return "", err
	}
	defer log.Close()
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	tail, err := io.ReadAll(io.NewSectionReader(log, max(0, size-maxLogBytes), maxLogBytes))
	var shown strings.Builder
	if size > maxLogBytes {
		shown.WriteString("(`orch log` has what comes before)\n")
	}
	for line := range strings.Lines(string(tail)) {
		// A progress bar redraws its line after a carriage return.
		line = strings.TrimRight(line, "\r\n")
		shown.WriteString(text.Block(line[strings.LastIndexByte(line, '\r')+1:]) + "\n")
	}
	return cmp.Or(shown.String(), nothing), err
}

func (m *model) paneHeight() int { return max(1, m.height-2) }

// window returns the first line in sight, and the furthest that it can be.
func (p *pane) window(height int) (top, last int) {
	last = max(0, len(p.lines)-height)
	if p.pinned {
		return last, last
	}
	return min(p.top, last), last
}

func (m *model) pressInPane(key string) tea.Cmd {
	p := m.pane
	switch {
	case key == "q" || key == "esc":
		m.pane = nil
	case key == "d" && p.task != nil:
		return m.openDiff(p.task)
	case key == "l" && p.task != nil:
		return m.openLog(p.task)
	case (key == "left" || key == "right") && p.job != nil:
		jobs := m.jobsOf(p.task)
		step := map[string]int{"left": -1, "right": 1}[key]
		return m.showLog(p.task, jobs[max(0, min(slices.Index(jobs, p.job)+step, len(jobs)-1))])
	default:
		top, last := p.window(m.paneHeight())
		p.top, _ = move(key, top, m.paneHeight(), last)
		p.pinned = p.job != nil && p.top == last
	}
	return nil
}

func (m *model) paneLines() []string {
	p, height := m.pane, m.paneHeight()
	top, _ := p.window(height)
	end := min(len(p.lines), top+height)
	position := fmt.Sprintf("%d-%d of %d", min(top+1, end), end, len(p.lines))
	if m.over() {
		position = "the run is " + string(m.Run.Standing()) + " · " + position
	}
	keys := []string{"↑↓", "scroll"}
	if p.job != nil && len(m.jobsOf(p.task)) > 1 {
		keys = append(keys, "←→", "other logs")
	}
	if p.job == nil {
		keys = append(keys, "l", "log")
	} else if p.job.Kind != job.Validate && p.task != nil {
		keys = append(keys, "d", "diff")
	}
	return slices.Concat(
		[]string{m.spread(m.screen.Paint(text.Bold, p.title), m.screen.Paint(text.Faint, position))},
		padded(p.lines[top:end], height),
		[]string{m.footer(append(keys, "q", "back")...)},
	)
}
