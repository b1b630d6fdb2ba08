package typed

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/text"
)

// unclear is a ruling that cannot be read. No pass stands beside it.
const unclear job.Decision = "unclear"

var (
	verdictLabel = text.Pattern(`(?i)^(?:- )?[*_# ]*(?:my |final )?(verdict|decision|review[ _]status)[*_ ]*(?::| [-–—] )(.*)`)
	verdictKey   = text.Pattern(`(?i)"(?:pass|passed|decision|type|severity)"|verdict`)
)

// Verdict returns what a reviewer has ruled in its answers, or nil if that is
// unclear. A pass must end an answer. A refusal or a blocking finding may stand
// anywhere that is not quoted, and outweighs every pass.
func (p *Prompt) Verdict(answers ...string) *job.Verdict { return p.verdict(answers, false) }

// Validation is [Prompt.Verdict] for a validator, whose `ready` is a pass too.
func (p *Prompt) Validation(answers ...string) *job.Verdict { return p.verdict(answers, true) }

func (p *Prompt) verdict(answers []string, readyPasses bool) *job.Verdict {
	var v job.Verdict
	var reasons []job.Finding
	for _, answer := range answers {
		for s, ruled := range p.rulings(answer, readyPasses) {
			v.Decision = gravest(v.Decision, ruled)
			v.Findings = append(v.Findings, s.object.findings()...)
			if v.Confidence == nil {
				v.Confidence = s.object.confidence()
			}
			if why := s.object.text("summary", "reason", "feedback"); why != "" && ruled != job.Accept {
				reasons = append(reasons, job.Finding{Summary: why})
			}
		}
	}
	if v.Decision == "" || v.Decision == unclear {
		return nil
	}
	if len(v.Findings) == 0 {
		v.Findings = reasons
	}
	seen := map[job.Finding]bool{}
	v.Findings = slices.DeleteFunc(v.Findings, func(f job.Finding) bool {
		again := seen[f]
		seen[f] = true
		return again
	})
	return &v
}

// rulings yields the statements of an answer that count as a ruling, the last first.
func (p *Prompt) rulings(answer string, readyPasses bool) iter.Seq2[statement, job.Decision] {
	return func(yield func(statement, job.Decision) bool) {
		rest := len(answer) // from here on there are only rulings and reports
		for _, s := range slices.Backward(p.statements(answer)) {
			ruled := s.ruling(readyPasses)
			formal := ruled != "" || s.object.reportType() != "" || isComplete(s.line)
			if !formal || s.line != "" && p.repeatsLine(answer, s.span) {
				continue
			}
			closes := s.alone && strings.TrimSpace(answer[min(s.end, rest):rest]) == ""
			if closes {
				rest = strings.LastIndexByte(answer[:s.start], '\n') + 1
			}
			counts := ruled != "" && (ruled != job.Accept || closes && !s.cited)
			if counts && !yield(s, ruled) {
				return
			}
		}
	}
}

func gravest(a, b job.Decision) job.Decision {
	order := []job.Decision{"", job.Accept, unclear, job.Revise, job.Block}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// ruling is what the statement would rule, or "" if it is about something else.
func (s statement) ruling(readyPasses bool) job.Decision {
	switch {
	case s.broken != "" && verdictKey().MatchString(s.broken):
		return unclear
	case s.object == nil && readyPasses && isComplete(s.line):
		return job.Accept
	case s.object == nil:
		return lineRuling(s.line)
	}
	ruled := s.object.ruling()
	// Programs print a `status` too, so it counts only where a verdict belongs.
	if s.leads && !s.cited {
		switch status := s.object.text("status"); {
		case decision(status) != job.Accept, strings.HasPrefix(fold(status), "approv"):
			ruled = gravest(ruled, decision(status))
		}
		ruled = gravest(ruled, reportRuling(s.object.reportType(), readyPasses))
	}
	return gravest(ruled, reportRuling(Type(s.object.text("type")), readyPasses))
}

func reportRuling(kind job.ReportType, readyPasses bool) job.Decision {
	switch {
	case kind == job.ReportFailed:
		return job.Revise
	case kind == job.ReportBlocked:
		return unclear
	case kind == job.ReportReady && readyPasses:
		return job.Accept
	}
	return ""
}

// ruling reads the keys that only a verdict has.
func (o object) ruling() job.Decision {
	var ruled job.Decision
	for _, key := range []string{"pass", "passed", "approved", "reviewstatus", "verdict", "decision"} {
		if o.get(key) == nil {
			continue
		}
		word := o.text(key)
		if nested := asObject(o[key]); nested != nil {
			word = nested.text("decision", "status", "pass")
		}
		ruled = gravest(ruled, cmp.Or(decision(word), unclear))
	}
	if slices.ContainsFunc(o.rawFindings(), blocks) {
		return gravest(ruled, job.Revise)
	}
	return ruled
}

// blocks reports whether a finding keeps the work out. An unknown severity does.
func blocks(finding json.RawMessage) bool {
	o := asObject(finding)
	switch fold(o.text("severity")) {
	case "", "none", "info", "note", "nit", "trivial", "style", "suggestion", "minor", "low", "warning", "medium", "moderate", "nonblocking":
		return o.flag("blocking")
	}
	return true
}

// lineRuling reads a line such as "Verdict: PASS". A bare PASS or FAIL is what tests print.
func lineRuling(line string) job.Decision {
	if word := strings.Trim(line, emphasis); slices.Contains([]string{"BLOCK", "REVISE", "REJECT", "REJECTED"}, word) {
		return decision(word)
	}
	if _, asks := question(line); asks {
		return unclear
	}
	match := verdictLabel().FindStringSubmatch(line)
	if match == nil || fold(match[2]) == "" {
		return ""
	}
	// A refusal may go on with its reason. A pass that goes on may have a condition.
	whole, first := decision(match[2]), decision(strings.Fields(strings.TrimLeft(match[2], emphasis))[0])
	switch {
	case whole == job.Accept && (strings.HasPrefix(line, "- ") || strings.Contains(line, "?")):
		return unclear
	case whole != "":
		return whole
	case first != "" && first != job.Accept && !strings.HasPrefix(fold(match[2]), "no"):
		return first
	case strings.EqualFold(match[1], "decision"):
		return ""
	}
	return unclear
}

func decision(word string) job.Decision {
	switch fold(word) {
	case "true", "yes", "pass", "passed", "accept", "accepted", "approve", "approved", "approvedwithnotes", "lgtm":
		return job.Accept
	case "false", "no", "fail", "failed", "revise", "needsrevision", "needschanges", "changesrequested", "requestchanges":
		return job.Revise
	case "block", "blocked", "reject", "rejected":
		return job.Block
	}
	return ""
}
