package remote_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/local"
	"github.com/orch/orch/internal/job/remote"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/test/orchtest"
	"github.com/orch/orch/merge"
)

// TestConformance holds every executor to the same results, refs and output.
func TestConformance(t *testing.T) {
	t.Parallel()
	files := orchtest.Files{"src/old": "old\n", "other": "other\n"}
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		b := newBench(t, orchtest.NewRepo(t, files))
		here, err := local.Open(t.Context(), b.git, b.merger, b.load(t, "run: 'true'"))
		must(t, err)
		defer here.Close()
		b.conform(t, here)
	})
	t.Run("remote", func(t *testing.T) {
		t.Parallel()
		m := newTeam(t, sharedServer(t), files)
		m.addMachine("one", 1)
		b, dir := newBench(t, m.Repo), t.TempDir()
		executor := remote.Open(b.git, b.merger, remote.Options{Remote: m.remote, Run: "run", Dir: dir, Warn: func(string) {}})
		defer executor.Close()
		b.conform(t, executor)

		if rescued, err := remote.Sweep(t.Context(), b.git, dir); err != nil || len(rescued) > 0 {
			t.Errorf("the sweep rescued %v: %v", rescued, err)
		}
		m.wantCleanOrigin()
	})
}

// bench is a repository whose main is the start of every job.
type bench struct {
	*orchtest.Repo
	git    *git.Repo
	merger *merge.Repo
	// change is a commit on main that writes src/given and, out of scope, other.
	// tidy is one that writes only src/given.
	change, tidy job.Change
}

func newBench(t *testing.T, repo *orchtest.Repo) *bench {
	t.Helper()
	b := &bench{Repo: repo}
	var err error
	b.git, err = git.Open(t.Context(), repo.Dir)
	must(t, err)
	b.merger, err = merge.Open(t.Context(), repo.Dir)
	must(t, err)
	t.Cleanup(func() { must(t, b.merger.Close()) })

	branch := func(files orchtest.Files) job.Change {
		repo.Git("switch", "--quiet", "--detach", "main")
		return job.Change{Base: repo.Git("rev-parse", "main"), Commit: repo.Commit("Given", files)}
	}
	b.change, b.tidy = branch(orchtest.Files{"src/given": "given\n", "other": "changed\n"}), branch(orchtest.Files{"src/given": "given\n"})
	return b
}

// load makes a plan of one worker, w, with the given keys.
func (b *bench) load(t *testing.T, worker string, settings ...string) *plan.Plan {
	t.Helper()
	if !strings.Contains(worker, "explorer") {
		worker += ", allowed_artifacts: src/"
	}
	source := fmt.Sprintf("sandbox: 'off'\n%s\nworkers: [{id: w, %s}]", strings.Join(settings, "\n"), worker)
	loaded, err := plan.Load(plan.LoadOptions{Root: b.Dir, Source: []byte(source)})
	must(t, err)
	loaded.Plan.Worktrees.Root = filepath.Join(b.Home, "worktrees")
	return loaded.Plan
}

type conformanceCase struct {
	name             string
	kind             job.Kind // Work by default
	worker, settings string
	adjust           func(*job.Job)
	// stop interrupts the job at its first report.
	stop bool

	// want is the result's summary; the others are parts of what they name.
	want, detail, log, reports string
	committed                  bool
	check                      func(*testing.T, job.Job, job.Result)
}

func (b *bench) cases() []conformanceCase {
	const progress = `echo '{\"type\":\"progress\",\"summary\":\"halfway\"}' >>$ORCH_REPORT`
	subject := func(change job.Change) func(*job.Job) { return func(j *job.Job) { j.Subject = change } }
	return []conformanceCase{
		{
			name: "work", worker: `env: {WORD: hello}, run: "echo $WORD $ORCH_WORKER_ID | tee src/new; rm src/old; ` + progress + `", verification: test -e src/new`,
			want: "passed A:src/new D:src/old check:0", log: "hello w\n$ test -e src/new\n", reports: "halfway", committed: true,
		},
		{name: "out of scope", worker: "run: touch src/new stray, verification: 'true'", want: "failed scope A:src/new A:stray violation:stray", detail: "stray"},
		{name: "no changes", worker: "run: 'true'", want: "failed no_changes"},
		{name: "empty by leave", worker: "run: 'true', allow_empty: true, verification: 'true'", want: "passed check:0", committed: true},
		{name: "exit", worker: "run: touch src/new; echo broke; exit 3", want: "failed exit A:src/new", detail: "exit status 3\nbroke"},
		{name: "timeout", worker: "run: sleep 600, timeout: 1s", want: "failed timeout"},
		{name: "verification", worker: "run: touch src/new, verification: echo no; exit 4", want: "failed verification A:src/new check:4", detail: "exited 4\nno", committed: true},
		{name: "setup", worker: "run: touch src/new", settings: "worktrees: {setup: exit 5}", want: "failed setup", detail: "exited 5"},
		{name: "question", worker: `run: "echo '{\"type\":\"blocked\",\"question\":\"which?\"}' >>$ORCH_REPORT"`, want: "blocked question", detail: "which?"},
		{name: "interrupted", worker: `run: "touch src/half; ` + progress + `; sleep 600"`, stop: true, want: "interrupted A:src/half"},
		{
			name: "own commits", worker: "run: touch src/new && git add src && git commit -qm Mine", want: "passed A:src/new",
			check: func(t *testing.T, j job.Job, _ job.Result) {
				t.Helper()
				contains(t, "the save ref's history", b.Git("log", "--format=%s", j.SaveRef()), "Mine")
			},
		},
		{
			name: "carried work", worker: "goal: Go on, agent: a", settings: "agents: {a: {command: touch src/new; echo TASK_COMPLETE}}",
			adjust: func(j *job.Job) { j.Carry = b.change }, want: "passed A:src/given A:src/new",
		},
		{name: "reader", worker: "archetype: explorer, run: cat other; touch note", want: "passed", log: "other\n"},
		{name: "reader that writes", worker: "archetype: explorer, run: echo x >other", want: "failed scope violation:other"},
		{name: "check", kind: job.Check, worker: "branch: any, verification: test -e src/given", adjust: subject(b.tidy), want: "passed A:src/given check:0"},
		{name: "check out of scope", kind: job.Check, worker: "branch: any", adjust: subject(b.change), want: "failed scope M:other A:src/given violation:other"},
		{name: "validate", kind: job.Validate, settings: "validate: [test -e other, 'true']", want: "passed check:0 check:0"},
		{name: "verify", kind: job.Verify, worker: "run: exit 1, verification: test -e other", want: "passed check:0"},
		{name: "red verify", kind: job.Verify, worker: "run: exit 1, verification: exit 5", want: "failed verification check:5"},
		{name: "red validate", kind: job.Validate, settings: "validate: [exit 6, 'true']", want: "failed validation check:6"},
		{
			name: "review", kind: job.Review, settings: "reviewers: {lint: {run: cat src/given; exit 1}}", want: "passed verdict:revise",
			adjust: func(j *job.Job) { j.Start, j.Subject, j.Briefing.Role = b.tidy.Commit, b.tidy, "lint" }, log: "given\n",
		},
		{name: "resolve", kind: job.Resolve, worker: "run: echo settled >src/old", adjust: func(j *job.Job) { j.Conflicted = []string{"src/old"} }, want: "passed M:src/old"},
	}
}

func summarize(r job.Result) string {
	words := []string{string(r.Outcome), string(r.Reason)}
	for _, file := range r.Files {
		words = append(words, file.Status+":"+file.Path)
	}
	for _, violation := range r.Violations {
		words = append(words, "violation:"+violation.Path)
	}
	for _, check := range r.Checks {
		words = append(words, fmt.Sprint("check:", check.ExitCode))
	}
	if r.Verdict != nil {
		words = append(words, "verdict:"+string(r.Verdict.Decision))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (b *bench) conform(t *testing.T, executor job.Executor) {
	t.Helper()
	for i, c := range b.cases() {
		t.Run(c.name, func(t *testing.T) {
			p := b.load(t, cmp.Or(c.worker, "run: 'true'"), c.settings)
			j := job.Job{ID: job.ID(fmt.Sprint("job-", i)), Kind: cmp.Or(c.kind, job.Work), Run: "run", Attempt: i + 1, Plan: *p, Worker: p.Workers[0], Start: b.tidy.Base}
			j.Plan.Workers = nil
			switch j.Kind {
			case job.Validate:
				j.Worker = plan.Worker{}
			case job.Work:
				if j.Worker.Archetype.Writes() {
					j.Branch = "orch/run/w"
				}
			default:
			}
			if c.adjust != nil {
				c.adjust(&j)
			}
			result := c.run(t, executor, j)
			b.wantRefs(t, j, result)
			if c.check != nil {
				c.check(t, j, result)
			}
		})
	}

	t.Run("stopped before it starts", func(t *testing.T) {
		p := b.load(t, "run: touch src/new")
		stopped, stop := context.WithCancel(t.Context())
		stop()
		j := job.Job{ID: "late", Kind: job.Work, Run: "run", Plan: *p, Worker: p.Workers[0], Start: b.tidy.Base}
		result, err := executor.Execute(stopped, j, job.Discard)
		if got := summarize(result); err != nil || got != "interrupted" {
			t.Errorf("got %q and %v, want it interrupted", got, err)
		}
	})
}

func (c conformanceCase) run(t *testing.T, executor job.Executor, j job.Job) job.Result {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	var committed string
	log, reports := proc.NewTail(1<<20), proc.NewTail(1<<20)
	result, err := executor.Execute(ctx, j, job.Output{
		Delivered: job.Discard.Delivered, Conversing: job.Discard.Conversing,
		Log: log,
		Report: func(r job.Report) {
			if fmt.Fprintln(reports, r.Summary); c.stop {
				stop()
			}
		},
		Committed: func(work job.Result) {
			mu.Lock()
			defer mu.Unlock()
			committed = work.Commit
		},
	})
	must(t, err)
	if got := summarize(result); got != c.want {
		t.Errorf("got %q, want %q\n%s\n%s", got, c.want, result.Detail, log)
	}
	contains(t, "the detail", result.Detail, c.detail)
	contains(t, "the log", log.String(), c.log)
	contains(t, "the reports", reports.String(), c.reports)
	if c.committed != (committed != "") || c.committed && committed != result.Commit {
		t.Errorf("%q was announced, and %q is the result", committed, result.Commit)
	}
	return result
}

// wantRefs checks that the result's commit is in the repository, and is kept there.
func (b *bench) wantRefs(t *testing.T, j job.Job, r job.Result) {
	t.Helper()
	if r.Commit == "" {
		return
	}
	if tree := b.Git("rev-parse", r.Commit+"^{tree}"); r.Tree != tree || r.Base != j.Start {
		t.Errorf("base and tree are %s and %s, want %s and %s", r.Base, r.Tree, j.Start, tree)
	}
	if r.Commit != j.Start && b.Run("git", "merge-base", "--is-ancestor", r.Commit, j.SaveRef()).Code != 0 {
		t.Errorf("%s does not hold the work", j.SaveRef())
	}
	if j.Branch != "" && b.Git("rev-parse", j.Branch) != r.Commit {
		t.Errorf("%s is not at the task commit", j.Branch)
	}
}
