package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// A check only sleeps, so the speed of the machine hardly counts.
	checkTime = time.Second
	// slowWorker is how long the slowest worker of a plan takes.
	slowWorker = 20 * checkTime
	// otherQueue is a local merge queue from npm.
	otherQueue = "claude-code-merge-queue"
)

//go:embed other_queue.sh
var otherQueueScript string

// batch is a repository, and pieces of work for it of which some fail the check.
type batch struct {
	*bench
	root, repo string
	names      []string
	culprits   []int
	slow       bool // the last piece is ready long after the others
}

// landing is what it cost to land a batch.
type landing struct {
	checks int
	// durations counts checkTime, from when the last piece was ready.
	durations float64
}

func (b *bench) newBatch(size int, culprits ...int) *batch {
	q := &batch{bench: b, culprits: culprits}
	var err error
	q.root, err = os.MkdirTemp(b.dir, "batch")
	b.fail(err)
	q.repo = filepath.Join(q.root, "repo")
	for i := range size {
		q.names = append(q.names, fmt.Sprintf("w%02d", i))
	}
	b.write(q.root+"/checks", "")
	b.write(q.root+"/ready", "")
	b.write(q.repo+"/README", "A project.\n")
	q.sh("git init -q -b main; git add .; git commit -qm Start")
	return q
}

func (q *batch) sh(script string, args ...string) string {
	env := []string{"WORK=" + q.root, "CHECK=" + q.check(), "ORCH=" + q.orch}
	out, _ := q.exec(q.repo, env, nil, append([]string{"sh", "-ec", script, "sh"}, args...)...)
	return out
}

func (q *batch) check() string {
	return fmt.Sprintf("echo >>'%s/checks'; sleep %g; ! ls */bad", q.root, checkTime.Seconds())
}

// work is the command that makes piece i.
func (q *batch) work(i int) string {
	switch name := q.names[i]; {
	case slices.Contains(q.culprits, i):
		return fmt.Sprintf("mkdir %s; echo >%[1]s/bad", name)
	case q.slow && i == len(q.names)-1:
		return fmt.Sprintf("sleep %g; mkdir %s; echo >%[2]s/good; echo >'%s/ready'", slowWorker.Seconds(), name, q.root)
	default:
		return fmt.Sprintf("mkdir %s; echo >%[1]s/good", name)
	}
}

func (q *batch) makeBranches() {
	for i, name := range q.names {
		q.sh("git switch -qc $1; "+q.work(i)+"; git add .; git commit -qm $1; git switch -q main", name)
	}
}

// land times a script, after which ref must hold all but the culprits.
func (q *batch) land(ref, script string, args ...string) landing {
	q.write(q.root+"/ready", "\n")
	q.sh(script, args...)
	ready, err := os.Stat(q.root + "/ready")
	if err != nil {
		q.fail(err)
		return landing{}
	}
	durations := time.Since(ready.ModTime()).Seconds() / checkTime.Seconds()
	checks, err := os.ReadFile(q.root + "/checks")
	q.fail(err)
	want := []string{"README"}
	for i, name := range q.names {
		if !slices.Contains(q.culprits, i) {
			want = append(want, name+"/good")
		}
	}
	if got := strings.Fields(q.sh("git ls-tree -r --name-only $1 | grep -v config", ref)); !slices.Equal(got, want) {
		q.fail(fmt.Errorf("`%.60s` landed %s, not %s", script, got, want))
	}
	return landing{len(checks), durations}
}

// against lands a batch like q through the other queue, if that is on PATH, and
// describes the figure. Each piece is submitted from its own worktree once it is ready.
func (q *batch) against(figure func(landing) string) string {
	if _, err := exec.LookPath(otherQueue); err != nil {
		return ""
	}
	other := q.newBatch(len(q.names), q.culprits...)
	other.slow = q.slow
	other.sh(otherQueueScript, other.names...)
	var script strings.Builder
	for i, name := range other.names {
		fmt.Fprintf(&script, "(cd ../repo-lane-%s; %s; git add .; git commit -qm %[1]s; %[3]s land) &\n", name, other.work(i), otherQueue)
	}
	return otherQueue + ", " + figure(other.land("origin/main", script.String()+"wait"))
}

func inChecks(l landing) string    { return fmt.Sprintf("%d checks", l.checks) }
func inDurations(l landing) string { return fmt.Sprintf("%.1f check durations", l.durations) }

func (b *bench) queue() []row {
	return []row{b.manyCallers(), b.manyCulprits(), b.slowestWorker()}
}

func (b *bench) manyCallers() row {
	q := b.newBatch(12)
	q.makeBranches()
	l := q.land("main", `for name; do "$ORCH" merge $name --validate "$CHECK" & done; wait`, q.names...)
	return row{"12 `orch merge` calls at once", inChecks(l), q.against(inChecks), "", "at most 3", l.checks <= 3}
}

func (b *bench) manyCulprits() row {
	q := b.newBatch(16, 2, 7, 13)
	b.write(q.repo+"/.orch/config.yaml", "budgets: {max_checks: 4}\n")
	q.sh("git add .; git commit -qm Configure")
	q.makeBranches()
	l := q.land("main", `"$ORCH" merge "$@" --validate "$CHECK" || test $? = 3`, q.names...)
	return row{"3 culprits among 16 branches, 4 checks at once", inDurations(l), q.against(inDurations), "", "at most 9", l.durations <= 9}
}

func (b *bench) slowestWorker() row {
	q := b.newBatch(12, 3, 8)
	q.slow = true
	plan := fmt.Appendf(nil, "validate: %q\nworkers:\n", q.check())
	for i, name := range q.names {
		plan = fmt.Appendf(plan, "  - {id: %s, run: %q, allowed_artifacts: %[1]s/}\n", name, q.work(i))
	}
	b.write(q.root+"/plan.yaml", string(plan))
	l := q.land("main", `"$ORCH" phase run -f "$WORK/plan.yaml" || test $? = 3`)
	return row{"From the slowest worker's end to landing, with 2 culprits among 11 others", inDurations(l), q.against(inDurations), "", "at most 2", l.durations <= 2}
}
