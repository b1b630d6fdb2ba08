package typed

import (
	"strings"

	"github.com/orch/orch/internal/job"
)

// Verdict returns the verdict that a reviewer's message holds, or nil. Of
// several in one form the last counts; where the two forms differ, the refusal does.
func (p *Prompt) Verdict(message string) *job.Verdict {
	return p.verdict(message, verdictLine, func(at span, o object, d job.Decision) bool {
		// An object in mid-sentence may refuse, and never accept.
		return standsAlone(message, at) || d != job.Accept && (o.namesVerdict() || o.get("approved", "reviewstatus") != nil)
	})
}

// Refusal returns the verdict of a validator that plainly says no, or nil. A
// validator cites what it ran, so a bare FAIL is none, and an object that does
// not name a verdict counts only as the last.
func (p *Prompt) Refusal(message string) *job.Verdict {
	var last span
	for at := range objects(message) {
		last = at
	}
	verdict := p.verdict(message, labelledVerdict, func(at span, o object, _ job.Decision) bool {
		return standsAlone(message, at) && (o.namesVerdict() || at == last && Type(o.text("status")) == "")
	})
	if verdict == nil || verdict.Decision == job.Accept {
		return nil
	}
	return verdict
}

func (p *Prompt) verdict(message string, readLine func(string) job.Decision, counts func(span, object, job.Decision) bool) *job.Verdict {
	var verdict *job.Verdict
	certain := false
	for at, o := range objects(message) {
		// An object with only a status may be something that the reviewer cites.
		v, named := o.verdict(), o.namesVerdict()
		if v != nil && (named || !certain) && counts(at, o, v.Decision) && !p.quotesObject(message, at) {
			verdict, certain = v, named
		}
	}
	var said job.Decision
	for line := range p.ownLines(message) {
		if d := readLine(line); d != "" {
			said = d
		}
	}
	switch {
	case said == "":
	case verdict == nil:
		verdict = &job.Verdict{Decision: said}
	case verdict.Decision == job.Accept:
		verdict.Decision = said
	}
	return verdict
}

func (o object) namesVerdict() bool { return o.get("pass", "passed", "verdict", "decision") != nil }

func (o object) verdict() *job.Verdict {
	var ruled job.Decision
	// From the least to the most exact; no refusal is overruled by an acceptance.
	for _, key := range []string{"status", "pass", "passed", "approved", "reviewstatus", "verdict", "decision"} {
		label := o.text(key)
		if nested := asObject(o[key]); nested != nil {
			label = nested.text("decision", "status")
		}
		if d := decision(label); d != "" && (ruled == "" || d != job.Accept) {
			ruled = d
		}
	}
	if ruled == "" {
		return nil
	}
	v := &job.Verdict{Decision: ruled, Findings: o.findings(), Confidence: o.confidence()}
	if why := o.text("summary", "reason", "feedback"); why != "" && ruled != job.Accept && len(v.Findings) == 0 {
		v.Findings = []job.Finding{{Summary: why}}
	}
	return v
}

// verdictLine reads a line such as "Verdict: PASS", or a bare "BLOCK".
func verdictLine(line string) job.Decision {
	switch word := strings.Trim(line, "-"+emphasis); word {
	case "PASS", "BLOCK", "FAIL", "ACCEPT", "REVISE", "APPROVED", "LGTM":
		return decision(word)
	}
	return labelledVerdict(line)
}

func labelledVerdict(line string) job.Decision {
	key, value, _ := strings.Cut(strings.Trim(line, "-"+emphasis), ":")
	if strings.HasPrefix(strings.TrimLeft(value, emphasis), "{") { // its first key is no verdict
		return ""
	}
	switch fold(key) {
	case "verdict", "finalverdict", "decision", "reviewstatus":
	default:
		return ""
	}
	// "PASS or BLOCK" and "PASS | BLOCK" are no verdicts; "BLOCK - no tests" is one.
	for _, separator := range []string{" - ", " — ", " – ", ". ", " (", ", ", ": "} {
		value, _, _ = strings.Cut(value, separator)
	}
	return decision(value)
}

func decision(label string) job.Decision {
	switch fold(label) {
	case "true", "yes", "pass", "passed", "accept", "accepted", "approve", "approved", "approvedwithnotes", "lgtm":
		return job.Accept
	case "false", "no", "fail", "failed", "revise", "needsrevision", "needschanges", "changesrequested", "requestchanges":
		return job.Revise
	case "block", "blocked", "reject", "rejected":
		return job.Block
	}
	return ""
}
