package local

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/orch/orch/internal/forge"
	"github.com/orch/orch/internal/git/commitmsg"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

// How many characters of a worker's own message, and of a goal or summary, a commit holds.
const (
	maxMessage   = 20_000
	maxParagraph = 2000
)

// ownTrailers start the keys of the trailers that only orch writes.
var ownTrailers = []string{"Orch-", "Verification-Limitation", "Verification-Affected"}

var (
	// ownWords are those by which orch knows its own commits, wherever in a message they stand.
	ownWords    = text.Pattern(`(?i)orch-(?:run|worker)\s*:|takes back [0-9a-f]+\.\.`)
	sentenceEnd = text.Pattern(`[.;!?](?:\s|$)`)
)

// commitMessage words the commit of a job's work: as the person has, else as the
// worker has in its report, else from the goal. What the plan or the person says
// may close an issue when the work lands. What the worker says is only text.
func commitMessage(j job.Job, report job.Report) string {
	w, masker := j.Worker, secret.NewMasker(j.Secrets)
	goal := forge.KeepCI(text.FirstLine(masker.String(w.Goal)))
	var m commitmsg.Message
	switch {
	case j.CommitMessage != "":
		m = commitmsg.Parse(text.Block(masker.String(j.CommitMessage))).Without(ownTrailers...)
	case strings.TrimSpace(report.CommitMessage) != "":
		m = workersMessage(w.CommitPrefix, text.Block(masker.String(report.CommitMessage)))
	default:
		m = messageFromGoal(w.ID, goal, inert(text.Clip(text.Line(masker.String(report.Summary)), maxParagraph)))
		m.Subject = commitmsg.WithPrefix(w.CommitPrefix, m.Subject)
	}

	var own []string
	for _, issue := range forge.Closes(goal) {
		if !slices.Contains(forge.Closes(m.Subject), issue) {
			own = append(own, "Closes: "+issue)
		}
	}
	said := func(s string) string { return inert(text.Line(masker.String(s))) }
	for _, limitation := range report.Limitations {
		own = append(own, commitmsg.Trailer("Verification-Limitation", said(limitation.Reason))+"\n"+
			commitmsg.Trailer("Verification-Affected", cmp.Or(said(limitation.Affected), "not stated")))
	}
	return m.WithOwn(append(own, "Orch-Run: "+j.Run, "Orch-Worker: "+w.ID)...).String()
}

// workersMessage makes all of a message inert but the plan's prefix.
func workersMessage(prefix, message string) commitmsg.Message {
	m := commitmsg.Parse(message).Without(ownTrailers...)
	// The prefix goes on first, since "fix" in the place of "feat" makes "feat: #3" close an issue.
	subject := commitmsg.WithPrefix(prefix, m.Subject)
	said := strings.TrimPrefix(subject, strings.TrimSpace(prefix))
	m.Subject, m.Body, m.Trailers = strings.TrimSuffix(subject, said)+inert(said), inert(m.Body), text.Each(m.Trailers, inert)
	return m
}

// messageFromGoal takes the first whole sentence that fits a subject, and cuts none off.
func messageFromGoal(worker, goal, summary string) commitmsg.Message {
	whole := strings.TrimSuffix(cmp.Or(goal, worker), ".")
	m := commitmsg.Message{Subject: whole, Body: commitmsg.Wrap(summary)}
	fits := func(subject string) bool { return subject != "" && utf8.RuneCountInString(subject) <= commitmsg.Width }
	if fits(whole) {
		return m
	}
	subjects := []string{sentenceEnd().Split(goal, 2)[0], sentenceEnd().Split(summary, 2)[0]}
	m.Subject = "Do the task " + worker
	if i := slices.IndexFunc(subjects, fits); i >= 0 {
		m.Subject = subjects[i]
	}
	m.Body = text.Join("\n\n", commitmsg.Wrap(forge.Clip(goal, maxParagraph)), m.Body)
	return m
}

// inert rewords what a worker says so that neither a forge nor orch acts on it.
func inert(s string) string {
	// The text before it may end in a closing word, which it could complete.
	const worstStart = "Fix\n\n"
	s = strings.TrimPrefix(forge.InertMessage(worstStart+s), worstStart)
	return ownWords().ReplaceAllStringFunc(s, strings.NewReplacer("-", " ", "..", " to ").Replace)
}
