package agent

import (
	"fmt"
	"sync"
	"time"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/program"
	"github.com/orch/orch/internal/text"
)

// quietLimit is how long an agent may give no sign of life before the person is told.
func (inv *invocation) quietLimit() time.Duration {
	limit := 2 * inv.patience(program.Outage)
	if timeout := inv.timeout(); timeout > 0 {
		limit = min(limit, timeout/4)
	}
	return max(limit, time.Second)
}

// silence reports on an agent that gives no sign of life: after a limit, each
// time that its silence has doubled, and when it stirs again.
type silence struct {
	limit  time.Duration
	report func(job.Report)

	mu    sync.Mutex
	timer *time.Timer // nil once it has ended
	since time.Time
	tool  string // the call that is under way
	told  bool
}

func watchSilence(limit time.Duration, report func(job.Report)) *silence {
	s := &silence{limit: limit, report: report, since: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(limit, s.check)
	return s
}

// active takes a sign of life, with the tool call that is then under way, if any. What
// comes while one call lasts is none: Claude Code sends a heartbeat even if the call hangs.
func (s *silence) active(tool string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil || tool != "" && tool == s.tool {
		return
	}
	if s.told {
		s.say("active again after %s", text.Duration(time.Since(s.since)))
	}
	s.since, s.tool, s.told = time.Now(), tool, false
	s.timer.Reset(s.limit)
}

// reported passes on a report of the agent's, which is a sign of life too.
func (s *silence) reported(r job.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report(r)
	if s.timer != nil {
		s.since, s.told = time.Now(), false
		s.timer.Reset(s.limit)
	}
}

func (s *silence) check() {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := time.Since(s.since)
	switch {
	case s.timer == nil, quiet < s.limit:
		return
	case s.tool != "":
		s.say("has waited %s for its tool call: %s", text.Duration(quiet), text.Clip(s.tool, 120))
	default:
		s.say("silent for %s: no output, and no tool call that orch knows of", text.Duration(quiet))
	}
	s.told = true
	s.timer.Reset(quiet)
}

func (s *silence) say(format string, args ...any) {
	s.report(job.Report{Type: job.ReportProgress, Summary: fmt.Sprintf(format, args...)})
}

func (s *silence) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer.Stop()
	s.timer = nil
}
