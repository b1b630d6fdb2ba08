package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/run/engine"
	"github.com/orch/orch/internal/run/schedule"
)

func saveRef(id job.ID) string { return "saved/" + string(id) }

// stepJob takes a job one step on: it reports, it does its work, or it ends.
func (w *world) stepJob(b *background) engine.Outcome {
	j := b.job
	end := func(result job.Result, err error) engine.Outcome {
		return engine.Outcome{Fact: schedule.JobFinished{Job: j.ID, Result: result}, Ended: b.effect, Err: err}
	}
	interrupted := job.Result{Outcome: job.Interrupted}
	if b.result != nil {
		interrupted.Base, interrupted.Commit, interrupted.Tree = b.result.Base, b.result.Commit, b.result.Tree
	}
	switch {
	case b.cancelled && !oneIn(w.rand, 4): // or it ends before it hears of that
		return end(interrupted, nil)
	case w.chance(w.rates.effectFails):
		return end(interrupted, errInjected)
	case b.result != nil:
		return end(w.verify(j, *b.result), nil)
	case j.Kind == job.Work && oneIn(w.rand, 8):
		return engine.Outcome{Fact: schedule.Reported{Job: j.ID, Report: job.Report{Type: job.ReportProgress, Summary: "at work"}}}
	}
	if fact := w.listen(b); fact != nil {
		return engine.Outcome{Fact: fact}
	}
	result := w.execute(j)
	result.Conversation = conversationOf(j)
	w.noteWork(b, result)
	if j.Kind == job.Work && result.Outcome == job.Passed && len(j.Worker.Verification) > 0 {
		b.result = &result
		return engine.Outcome{Fact: schedule.Committed{Job: j.ID, Result: result}}
	}
	return end(w.verify(j, result), nil)
}

func failed(reason job.Reason) job.Result {
	return job.Result{Outcome: job.Failed, Reason: reason, Detail: string(reason)}
}

func (w *world) execute(j job.Job) job.Result {
	start := w.git.byID[j.Start]
	if start.pruned {
		violate("job %s starts from %s, which git has collected", j.ID, j.Start)
	}
	switch j.Kind {
	case job.Validate:
		return w.validate(j, start)
	case job.Verify:
		return verifyMerged(j, start)
	case job.Review:
		return review(j, start)
	case job.Consult:
		if len(j.Briefing.Candidates) > 0 {
			return w.compare(j)
		}
		return job.Result{Outcome: job.Passed, Report: job.Report{Summary: "yes"}}
	case job.Check:
		work := w.git.byID[j.Subject.Commit]
		w.git.refs[saveRef(j.ID)] = work
		return inspect(j, w.git.mergeBase(w.git.byID[j.Subject.Base], work), work)
	case job.Resolve:
		tree := maps.Clone(start.files)
		for _, path := range j.Conflicted {
			tree[path] = strings.ReplaceAll(tree[path], conflictMarker, "")
		}
		return inspect(j, start, w.save(j, w.git.commit(tree, start)))
	case job.Work:
	}
	return w.work(j, start)
}

func (w *world) work(j job.Job, start *commit) job.Result {
	var result job.Result
	switch does := j.Worker.Goal; {
	case j.Worker.Agent != "" && w.chance(w.rates.outage):
		return job.Result{Outcome: job.Blocked, Reason: job.ReasonAgent, Detail: "usage limit"}
	case does == fails:
		result = failed(job.ReasonExit)
	case does == asks && len(j.Briefing.Answers) == 0:
		result = job.Result{Outcome: job.Blocked, Reason: job.ReasonQuestion, Detail: "may I?"}
	case !j.Worker.Archetype.Writes():
		result = job.Result{Outcome: job.Passed}
	default:
		tree := write(j.Worker, start.files, strconv.Itoa(len(j.Briefing.Previous))+strings.Repeat(" told", len(j.Briefing.Messages)))
		result = w.judgeMessage(j, inspect(j, start, w.save(j, w.git.commit(tree, start))))
	}
	result.Report.Dispositions = w.replyTo(j)
	if j.Worker.Agent != "" {
		result.Usage.CostUSD = new(0.5)
	}
	return result
}

// write is what a worker makes of a tree. Its own file has its habit, the version,
// and the workers whose files it saw, so a wrong start shows in what lands.
func write(spec plan.Worker, tree files, version string) files {
	var saw []string
	for path := range tree {
		if path[0] == 'w' && path != spec.ID {
			saw = append(saw, path)
		}
	}
	slices.Sort(saw)
	tree = tree.with(spec.ID, spec.Goal+" "+version+" saw "+strings.Join(saw, ","))
	switch spec.Goal {
	case strays:
		tree[strayFile] = spec.ID
	case collides:
		tree[sharedFile] += spec.ID
	case editsCheck:
		tree[checkFile] = "edited"
	}
	return tree
}

func (w *world) save(j job.Job, c *commit) *commit {
	w.git.refs[saveRef(j.ID)] = c
	if j.Branch != "" {
		w.git.refs[j.Branch] = c
	}
	return c
}

func inspect(j job.Job, base, work *commit) job.Result {
	paths := work.files.changedFrom(base.files)
	result := job.Result{Outcome: job.Passed}
	if found := violations(paths, j.Worker.AllowedArtifacts); found != nil {
		result = failed(job.ReasonScope)
		result.Violations = found
	}
	result.Base, result.Commit, result.Tree = base.Commit, work.Commit, work.Tree
	for _, path := range paths {
		result.Files = append(result.Files, job.FileChange{Path: path, Status: "M"})
	}
	return result
}

// firstVersion reports whether content is by a worker with the given habit that has had no feedback.
func firstVersion(content string, does habit) bool { return strings.HasPrefix(content, does+" 0 ") }

func (w *world) verify(j job.Job, result job.Result) job.Result {
	if j.Kind != job.Work && j.Kind != job.Check || result.Outcome != job.Passed || len(j.Worker.Verification) == 0 {
		return result
	}
	check := job.CheckResult{Command: j.Worker.Verification[0], Tree: result.Tree}
	work := w.git.byID[result.Commit]
	if check.Command == j.Plan.Validate[0] && isBroken(work) || check.Command != j.Plan.Validate[0] && firstVersion(work.files[j.Worker.ID], failsOnce) {
		check.ExitCode, result.Outcome, result.Reason = 1, job.Failed, job.ReasonVerification
	}
	result.Checks = []job.CheckResult{check}
	return result
}

func (w *world) validate(j job.Job, c *commit) job.Result {
	var red bool
	if len(j.Checked) == 0 {
		w.validations++
		red = w.validations <= w.flakesFirst || w.chance(w.rates.checkFlakes) || isBroken(c)
	} else if j.Checked[0].Tree != c.Tree || j.Checked[0].Command != j.Plan.Validate[0] || isBroken(c) {
		violate("%s takes the word of %+v", j.ID, j.Checked)
	}
	check, result := job.CheckResult{Command: j.Plan.Validate[0], Tree: c.Tree}, job.Result{Outcome: job.Passed}
	if red {
		check.ExitCode, result = 1, failed(job.ReasonValidation)
	} else if c.files[checkFile] != w.git.byID[j.Target].files[checkFile] {
		result.Dispute = &job.Dispute{Scripts: []string{checkFile}, Detail: "fails the target's check"}
	}
	result.Checks = []job.CheckResult{check}
	return result
}

// isBroken reports whether validate has cause to fail c.
func isBroken(c *commit) bool {
	contents := slices.Collect(maps.Values(c.files))
	mended := slices.ContainsFunc(contents, func(content string) bool { return strings.HasPrefix(content, mends) })
	return slices.ContainsFunc(contents, func(content string) bool {
		return strings.HasPrefix(content, breaks) || firstVersion(content, slips) || strings.Contains(content, failsValidate) || strings.HasPrefix(content, needsMending) && !mended
	})
}

func review(j job.Job, c *commit) job.Result {
	verdict := job.Verdict{Decision: job.Accept}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		if path == j.Worker.ID && firstVersion(c.files[path], sloppy) || j.Worker.ID == "" && firstVersion(c.files[path], rough) {
			verdict.Decision, verdict.Findings = job.Revise, append(verdict.Findings, job.Finding{File: path, Summary: "mend this"})
		}
	}
	return job.Result{Outcome: job.Passed, Verdict: &verdict}
}
