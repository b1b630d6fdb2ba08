package remote_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/orch/orch/internal/test/orchtest"
)

// builders is a plan of n builders that each run command and write a file.
func builders(n int, command string) (text string, ids []string) {
	text = fmt.Sprintf("budgets: {max_builders: %d, max_subagents: %[1]d}\nworkers:\n", n)
	for i := range n {
		id := fmt.Sprint("b", i)
		text += fmt.Sprintf("  - id: %s\n    allowed_artifacts: %[1]s.txt\n    run: %s; ls >%[1]s.txt\n", id, command)
		ids = append(ids, id)
	}
	return text, ids
}

func TestThirtyBuildersOnThreeMachinesGiveTheLocalTree(t *testing.T) {
	t.Parallel()
	files := orchtest.Files{"README": "hello\n"}
	m := newTeam(t, sharedServer(t), files)
	names := []string{"one", "two", "three"}
	var machines []*machine
	for _, name := range names {
		machines = append(machines, m.addMachine(name, 1))
	}
	// No builder ends before each machine has one.
	text, ids := builders(30, `test -z "$MACHINE" || { echo x >"$SIGNS/$MACHINE"; until test "$(ls "$SIGNS" | wc -l)" -eq 3; do sleep 0.2; done; }`)
	text = "validate: test -e b29.txt && test -e unpushed\n" + text + "    depends_on: [b0, b7]\n    verification: grep b7.txt b29.txt\n"

	local := orchtest.NewRepo(t, files)
	for _, repo := range []*orchtest.Repo{local, m.Repo} {
		repo.Commit("Work that origin lacks", orchtest.Files{"unpushed": "x\n"})
	}
	local.Write(orchtest.Files{"orch.yaml": text})
	local.Orch(0, "phase", "run", "--jobs", "2")
	m.plan(text)
	m.Orch(0, "phase", "run")

	if got, want := m.Git("ls-tree", "-r", "main"), local.Git("ls-tree", "-r", "main"); got != want {
		t.Errorf("the machines gave\n%s\nand the local run\n%s", got, want)
	}
	m.wantLandedOnce(ids...)
	contains(t, "the log", m.Orch(0, "log", "b29").Stdout, "[on ", "$ grep b7.txt b29.txt\nb7.txt")
	contains(t, "the log", m.Orch(0, "log", "validate").Stdout, "[on ", "$ test -e b29.txt")
	for _, w := range machines {
		if refs := w.clone.Git("for-each-ref", "--format=%(refname)", "refs/orch", "refs/heads/orch"); refs != "refs/orch/transit/latest" {
			t.Errorf("a machine's clone holds:\n%s", refs)
		}
	}
	if notes := m.Orch(0, "clean").Stdout; m.Git("for-each-ref", "refs/orch") != "" {
		t.Errorf("orch clean left refs:\n%s", notes)
	}
}

func TestNothingConfidentialTravelsInTheOpen(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	m.addMachine("one", 1, "DEPLOY_TOKEN=the-machines-own", "TEMPORAL_TLS=false", "TEMPORAL_API_KEY=made-up")
	m.plan(`
agents: {writer: {command: "true", env: {WRITER_KEY: hush-agent}}}
workers:
  - id: w
    env: {COLOUR: hush-env, DEPLOY_TOKEN: hush-token}
    allowed_artifacts: w.txt
    run: |
      echo hush-log; echo hush-file >w.txt
      echo "$COLOUR $DEPLOY_TOKEN ${TEMPORAL_API_KEY-unset}" >"$SIGNS/env"
      orch signal progress halfway
    verification: cat w.txt; exit 1
`)
	contains(t, "the output", m.Orch(1, "phase", "run").Stderr, "halfway")
	m.wantSign("env", "hush-env the-machines-own unset\n")
	contains(t, "the log", m.Orch(0, "log", "w").Stdout, "hush-log", "hush-file")

	temporal := func(args ...string) string {
		return m.Run(m.server.program, append(args, "--address", m.server.address)...).Stdout
	}
	var id string
	await(t, "the list of workflows", func() bool {
		id = regexp.MustCompile(`orch/\S+-work-w`).FindString(temporal("workflow", "list", "--query", "TaskQueue='"+m.remote.TaskQueue+"'"))
		return id != ""
	})
	history := temporal("workflow", "show", "--output", "json", "--no-json-shorthand-payloads", "--workflow-id", id)
	for _, payload := range regexp.MustCompile(`"data": *"([^"]+)"`).FindAllStringSubmatch(history, -1) {
		decoded, err := base64.StdEncoding.DecodeString(payload[1])
		must(t, err)
		history += string(decoded)
	}
	contains(t, "the history", history, "halfway")
	if strings.Contains(history, "hush-") {
		t.Errorf("Temporal holds something confidential:\n%s", history)
	}
	objects := m.origin.Git("cat-file", "--batch", "--batch-all-objects")
	if got := regexp.MustCompile(`hush-\w+`).FindAllString(objects, -1); fmt.Sprint(got) != "[hush-file]" {
		t.Errorf("the git remote shows %v, want only the file", got)
	}
	m.wantCleanOrigin()
}

func TestLargeFilesTravelBothWays(t *testing.T) {
	t.Parallel()
	orchtest.Need(t, "git-lfs")
	m := newTeam(t, sharedServer(t), nil)
	w := m.addMachine("one", 1)
	for _, repo := range []*orchtest.Repo{m.Repo, w.clone} {
		repo.Git("lfs", "install")
		repo.Git("remote", "set-url", "origin", "file://"+m.origin.Dir)
	}
	m.Commit("Add a large file", orchtest.Files{".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large\n"})
	m.plan("workers: [{id: w, run: cat old.bin old.bin >new.bin, allowed_artifacts: new.bin}]")
	m.Orch(0, "phase", "run")

	contains(t, "the commit", m.Git("show", "main:new.bin"), "git-lfs")
	if got := m.Read("new.bin"); got != "large\nlarge\n" {
		t.Errorf("new.bin is %q", got)
	}
}

func TestWhatIsMissingIsSaid(t *testing.T) {
	t.Parallel()
	const workers = "workers: [{id: w, run: touch w, allowed_artifacts: w, env: {DEPLOY_TOKEN: made-up}}]"
	for name, c := range map[string]struct {
		prepare func(*team)
		want    string
	}{
		"server":         {func(m *team) { m.remote.Address = orchtest.Address(m.t) }, "cannot reach Temporal at 127.0.0.1:"},
		"namespace":      {func(m *team) { m.remote.Namespace = "other" }, `has no namespace "other"`},
		"machine":        {func(*team) {}, "no machine serves the task queue"},
		"git remote":     {func(m *team) { m.remote.Git = "upstream" }, "cannot reach upstream, the git remote"},
		"secret":         {func(m *team) { m.addMachine("one", 1) }, "on one: env.DEPLOY_TOKEN looks like a secret"},
		"living machine": {func(m *team) { m.addMachine("one", 1).kill() }, "no machine serves the task queue"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, sharedServer(t), nil)
			c.prepare(m)
			m.plan(workers)
			contains(t, "the error", m.Orch(2, "phase", "run").Stderr, c.want)
			m.wantLandedOnce()
		})
	}
}

func TestWorkerRefusesWhatItCannotServe(t *testing.T) {
	t.Parallel()
	repo, closed := orchtest.NewRepo(t, nil), orchtest.Address(t)
	for want, flags := range map[string][]string{
		"cannot reach Temporal at " + closed:   nil,
		"cannot reach the git remote upstream": {"--git", "upstream"},
		"--slots must be 1 or more":            {"--slots", "0"},
	} {
		exit := repo.Run(orchtest.Binary(t, "orch-temporal"), append([]string{"worker", "--address", closed}, flags...)...)
		if contains(t, "the error", exit.Stderr, want); exit.Code != 2 {
			t.Errorf("%v: exit %d, want 2", flags, exit.Code)
		}
	}
}

func TestMissingRelayIsSaid(t *testing.T) {
	t.Parallel()
	repo, bin := orchtest.NewRepo(t, nil), t.TempDir()
	must(t, os.Symlink(orchtest.Need(t, "git"), filepath.Join(bin, "git")))
	must(t, repo.Command("cp", orchtest.Binary(t, "orch"), bin).Run())
	repo.Env = append(repo.Env, "PATH="+bin)
	repo.Write(orchtest.Files{"orch.yaml": "remote: {git: .}\nworkers: [{id: w, run: touch w, allowed_artifacts: w}]"})
	contains(t, "the error", repo.Run(filepath.Join(bin, "orch"), "phase", "run").Stderr, "needs the program orch-temporal")
}

func TestOrchLinksNeitherTemporalNorGRPC(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, nil)
	modules := func(program string) string {
		return repo.Run("go", "version", "-m", orchtest.Binary(t, program)).Stdout
	}
	heavy := []string{"go.temporal.io/", "google.golang.org/grpc", "google.golang.org/protobuf"}
	contains(t, "orch-temporal", modules("orch-temporal"), heavy...)
	orch := modules("orch")
	contains(t, "orch", orch, "github.com/spf13/cobra")
	for _, module := range heavy {
		if strings.Contains(orch, module) {
			t.Errorf("orch links %s", module)
		}
	}
}

// BenchmarkThreeMachines reports how much sooner three machines of one slot finish
// 30 builders that each wait two seconds than one does.
func BenchmarkThreeMachines(b *testing.B) {
	finish := func(machines int) time.Duration {
		m := newTeam(b, sharedServer(b), nil)
		for i := range machines {
			defer m.addMachine(fmt.Sprint("machine-", i), 1).kill()
		}
		text, ids := builders(30, "sleep 2")
		m.plan(text)
		started := time.Now()
		m.Orch(0, "phase", "run")
		took := time.Since(started)
		m.wantLandedOnce(ids...)
		return took
	}
	var one, three time.Duration
	for b.Loop() {
		one, three = one+finish(1), three+finish(3)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "s/one")
	b.ReportMetric(three.Seconds()/float64(b.N), "s/three")
	b.ReportMetric(one.Seconds()/three.Seconds(), "speed-up")
}
