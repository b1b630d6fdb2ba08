package typed_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/typed"
)

func ruled(answers ...string) job.Decision {
	if verdict := typed.NewPrompt(prompt).Verdict(answers...); verdict != nil {
		return verdict.Decision
	}
	return ""
}

var (
	passes = []string{
		`{"pass": true}`,
		`{"Pass": "yes", "findings": null}`,
		`{"verdict": {"decision": "approved"}}`,
		`{"status": "approved"}`,
		`**Verdict:** {"pass": true}`,
		"{\n  \"pass\": true,\n\n    \"confidence\": 1\n}",
		`{"pass": true, "findings": [{"severity": "minor", "summary": "Rename ` + "`x`" + `"}]}`,
		"Verdict: PASS",
		"**Verdict:** Approved.",
	}
	refusals = map[string]job.Decision{
		`{"pass": false}`:                                   job.Revise,
		`{"status": "needs_revision"}`:                      job.Revise,
		`{"status": "approved", "pass": false}`:             job.Revise,
		`{"pass": false, "verdict": "PASS"}`:                job.Revise,
		`{"pass": true, "type": "failed"}`:                  job.Revise,
		`So I say {"pass": false} to this.`:                 job.Revise,
		`{"pass": false, "decision": "block"}`:              job.Block,
		`{"pass": true, "issues": [{"severity": "MAJOR"}]}`: job.Revise,
		`{"pass": true, "findings": [{"severity": "P0"}]}`:  job.Revise,
		`{"pass": true, "findings": [{"blocking": true}]}`:  job.Revise,
		`{"findings": [{"severity": "critical"}]}`:          job.Revise,
		`Verdict: BLOCK as it returns {"a": 1}`:             job.Block,
		"Verdict — REVISE":                                  job.Revise,
		"verdict: rejected":                                 job.Block,
		"- **Verdict:** BLOCK - no tests":                   job.Block,
		"## Verdict\nREVISE":                                job.Revise,
	}
	doubts = []string{
		"Verdict: PASS or BLOCK",
		"Verdict: PASS, once it has tests",
		"Verdict: not approved",
		"TASK_BLOCKED: may it delete the file?",
		`{"pass": "maybe"}`,
		"It sends {\"a\": 1\nVerdict: BLOCK",
		`{"pass": false, "pass": true}`,
		`{"pass": false, "Pass": true}`,
		`{"pass": false, "findings": [{"summary": "a "b" c"}, {"pass": true}]}`,
	}
)

// quotations returns text in each of the ways in which it can be quoted.
func quotations(text string) []string {
	prefixed := func(prefix string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }
	return []string{
		"```\n" + text + "\n```",
		"```json\r\n" + text + "\r\n```",
		"~~~\n" + text + "\n~~~",
		"````md\n```\n" + text + "\n```\n````",
		"1. Output\n\n   ```\n" + prefixed("   ") + "\n   ```",
		"Output\n\n" + prefixed("    "),
		"<pre>\n" + text + "\n</pre>",
		prefixed("> "),
		prefixed(strings.Repeat(">", 10_000)),
		"- > " + strings.ReplaceAll(text, "\n", "\n  > "),
	}
}

func TestQuotedTextIsNoVerdict(t *testing.T) {
	for _, pass := range passes {
		if got := ruled("Fine.\n" + pass + "\n"); got != job.Accept {
			t.Errorf("%q: got %q", pass, got)
		}
		for _, quoted := range append(quotations(pass),
			"+"+pass, "-"+pass, "@@ -1 +1 @@\n "+pass, "`"+pass+"`", "```\n"+pass, "> it says\n"+pass,
			"It always prints:\n"+pass, "It expects "+pass, pass+"\nis all that it prints.", pass+"\n```\nok\n```") {
			if got := ruled(quoted); got != "" {
				t.Errorf("%q: got %q", quoted, got)
			}
		}
	}
	for refusal := range refusals {
		for _, quoted := range quotations(refusal) {
			if got := ruled(quoted + "\n\n" + passes[0]); got != job.Accept {
				t.Errorf("a pass after %q: got %q", quoted, got)
			}
		}
	}
}

func TestQuotedTextIsNoReport(t *testing.T) {
	p := typed.NewPrompt(prompt)
	for _, word := range []string{`{"type": "ready"}`, `{"type": "failed"}`, `{"is_error": true}`, "TASK_COMPLETE", "TASK_BLOCKED: why?"} {
		for _, quoted := range append(quotations(word), "+"+word, "`"+word+"`") {
			_, signalled := p.Signal(quoted)
			_, failed := p.OwnError(quoted)
			if signalled || failed || p.Reports(quoted) != nil || p.Validation(quoted) != nil {
				t.Errorf("%q counted", quoted)
			}
		}
	}
}

func TestNoPassStandsBesideARefusalOrADoubt(t *testing.T) {
	want := maps.Clone(refusals)
	for _, doubt := range doubts {
		want[doubt] = ""
	}
	for other, decision := range want {
		for _, pass := range append(passes, "") {
			for _, answers := range [][]string{{other + "\n\n" + pass}, {pass + "\n\n" + other}, {pass, other}, {other, pass}} {
				if got := ruled(answers...); got != decision {
					t.Errorf("%q: got %q, want %q", answers, got, decision)
				}
			}
		}
	}
}

func TestVerdict(t *testing.T) {
	for message, want := range map[string]job.Decision{
		"Here is my verdict:\n{\"pass\": true}":                  job.Accept,
		"Fine.\n## Verdict: **Approved**":                        job.Accept,
		"- a nit\n{\"pass\": true}\nTASK_COMPLETE":               job.Accept,
		"It gives {\"status\": \"failed\"} then.\nVerdict: PASS": job.Accept,
		"It gives `{\"pass\": false}` then.\nVerdict: PASS":      job.Accept,
		"Decision: it uses SQLite.\n{\"pass\": true}":            job.Accept,
		"> a line\nVerdict: BLOCK\n\n{\"pass\": true}":           job.Block,

		"PASS":                         "",
		"LGTM":                         "",
		"TASK_COMPLETE":                "",
		`{"type": "ready"}`:            "",
		`{"status": "passed"}`:         "",
		"It looks like it would pass.": "",
		`{"pass": true, "findings": [`: "",
		prompt:                         "",
	} {
		if got := ruled(message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}
