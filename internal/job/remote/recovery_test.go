package remote_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orch/orch/internal/test/orchtest"
)

// waiting is a plan whose one builder writes half of its file, and the rest
// after the sign "go".
const waiting = `
workers:
  - id: w
    allowed_artifacts: w.txt
    run: |
      trap 'echo x >"$SIGNS/stopped"; exit 1' TERM
      echo first half >w.txt
      echo "$MACHINE" >>"$SIGNS/started"
      ` + untilGo + `
      echo second half >>w.txt
`

func (m *team) wantWholeFile() {
	m.t.Helper()
	if got := m.Read("w.txt"); got != "first half\nsecond half\n" {
		m.t.Errorf("w.txt is %q", got)
	}
	m.wantLandedOnce("w")
}

func TestKilledMachine(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	doomed := m.addMachine("doomed", 2)
	m.plan(waiting + `
  - id: done
    allowed_artifacts: done.txt
    run: echo "$MACHINE" >>"$SIGNS/worked"; touch done.txt
    verification: echo "$MACHINE" >>"$SIGNS/verified"; ` + untilGo)
	run := m.startRun()
	m.awaitSign("started")
	m.awaitSign("verified")
	doomed.kill()
	run.says(t, "no machine serves the task queue")
	m.letGo()
	m.addMachine("heir", 2)
	run.exits(t, 0)

	m.wantLandedOnce("w", "done")
	m.wantSign("started", "doomed\nheir\n")
	// Finished work is only verified again.
	m.wantSign("worked", "doomed\n")
	m.wantSign("verified", "doomed\nheir\n")

	doomed.start(t)
	saved := "refs/orch/" + m.status().RunID + "/w/1"
	contains(t, "the machine's log", doomed.output.String(), saved)
	contains(t, "the unfinished work", doomed.clone.Git("show", saved+":w.txt"), "first half")
}

func TestMachineThatShutsDownHandsInItsFiles(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	leaving := m.addMachine("leaving", 1)
	m.plan(waiting)
	run := m.startRun()
	m.awaitSign("started")
	must(t, leaving.Process.Signal(syscall.SIGTERM))
	leaving.exits(t, 0)
	m.letGo()
	m.addMachine("heir", 1)
	run.exits(t, 0)

	m.wantWholeFile()
	contains(t, "the unfinished work", m.Git("show", "refs/orch/"+m.status().RunID+"/w/1:w.txt"), "first half")
}

func TestRestartedServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, "--db-filename", filepath.Join(t.TempDir(), "temporal.db"))
	t.Cleanup(func() { s.stop() })
	m := newTeam(t, s, nil)
	w := m.addMachine("one", 1)
	m.plan(waiting + "  - {id: queued, run: touch queued, allowed_artifacts: queued, depends_on: w}\n")
	run := m.startRun()
	m.awaitSign("started")

	s.stop()
	m.letGo()
	w.says(t, "passed")
	run.says(t, "cannot reach Temporal")
	s.start(t)
	run.exits(t, 0)
	m.wantLandedOnce("w", "queued")
	m.wantSign("started", "one\n")
}

func TestServerThatForgets(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	t.Cleanup(func() { s.stop() })
	m := newTeam(t, s, nil)
	w := m.addMachine("one", 1)
	m.plan(waiting)
	run := m.startRun()
	m.awaitSign("started")

	s.stop()
	m.letGo()
	w.says(t, "passed")
	s.start(t)
	run.exits(t, 0)
	m.wantWholeFile()
	m.wantSign("started", "one\n")
}

func TestKilledCoordinator(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*team, *machine) *process{
		"the job is still running": func(m *team, _ *machine) *process {
			run := m.startRun()
			await(m.t, "the run to go on", func() bool { return m.status().Status == "running" })
			m.letGo()
			return run
		},
		"the job has ended": func(m *team, w *machine) *process {
			m.letGo()
			w.says(m.t, "passed")
			return m.startRun()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, sharedServer(t), nil)
			w := m.addMachine("one", 1)
			m.plan(waiting)
			run := m.startRun()
			m.awaitSign("started")
			run.kill()

			meanwhile(m, w).exits(t, 0)
			m.wantWholeFile()
			m.wantSign("started", "one\n")
		})
	}
}

func TestChangedPlanRecallsTheJobsOfAKilledCoordinator(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	m.addMachine("one", 1)
	m.plan(waiting)
	run := m.startRun()
	m.awaitSign("started")
	run.kill()

	m.Write(orchtest.Files{"orch.yaml": waiting})
	run = m.startRun()
	m.awaitSign("stopped")
	m.letGo()
	run.exits(t, 0)
	m.wantWholeFile()
	contains(t, "the unfinished work", m.Git("show", "refs/orch/"+m.status().RunID+"/w/1:w.txt"), "first half")
}

func TestMachineThatWasGivenUpLandsNothing(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	frozen := m.addMachine("frozen", 1)
	m.plan(`
validate: echo x >"$SIGNS/validating"; ` + untilGo + `
workers:
  - id: w
    allowed_artifacts: w.txt
    run: echo "$MACHINE" | tee w.txt >>"$SIGNS/started"; test "$MACHINE" = heir || sleep 600
`)
	run := m.startRun()
	m.awaitSign("started")
	must(t, frozen.Process.Signal(syscall.SIGSTOP))
	m.addMachine("heir", 1)
	m.awaitSign("validating")
	must(t, frozen.Process.Signal(syscall.SIGCONT))
	await(t, "the late work", func() bool {
		return strings.Contains(frozen.output.String(), "interrupted") && frozen.clone.Git("for-each-ref", "refs/heads/orch") == ""
	})
	m.letGo()
	run.exits(t, 0)

	m.wantLandedOnce("w")
	contains(t, "w.txt", m.Read("w.txt"), "heir")
	rescued := m.Git("for-each-ref", "--format=%(refname)", "refs/orch/rescued")
	contains(t, "the late work", m.Git("show", rescued+":w.txt"), "frozen")
	contains(t, "the output", run.output.String(), "it is kept in "+rescued)
}

func TestStoppingReachesOtherMachines(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*team, *process){
		"abort": func(m *team, run *process) {
			m.Orch(0, "abort")
			run.exits(m.t, 1)
		},
		"abort after a kill": func(m *team, run *process) {
			run.kill()
			m.Orch(0, "abort")
		},
		"Ctrl-C": func(m *team, run *process) {
			must(m.t, run.Process.Signal(syscall.SIGINT))
			run.exits(m.t, 130)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, sharedServer(t), nil)
			m.addMachine("one", 1)
			// The second builder waits in the queue.
			m.plan(waiting + strings.ReplaceAll(strings.TrimPrefix(waiting, "\nworkers:\n"), "id: w", "id: x"))
			run := m.startRun()
			m.awaitSign("started")
			stop(m, run)

			m.wantSign("stopped", "x\n")
			m.wantLandedOnce()
			branches := m.Git("for-each-ref", "--format=%(refname)", "refs/heads/orch")
			contains(t, "the stopped work", m.Git(append([]string{"grep", "half"}, strings.Fields(branches)...)...), "first half")
		})
	}
}

func TestCleanSparesAKilledRunUnlessForced(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	m.addMachine("one", 1)
	m.plan(waiting)
	run := m.startRun()
	m.awaitSign("started")
	run.kill()

	m.Orch(0, "clean")
	m.wantSign("stopped", "")
	contains(t, "the git remote", m.origin.Git("for-each-ref"), "/order")
	m.Orch(0, "clean", "--force")
	m.wantSign("stopped", "x\n")
	m.wantCleanOrigin()
}

func TestAShortJobSendsNoHeartbeat(t *testing.T) {
	t.Parallel()
	s := sharedServer(t)
	m := newTeam(t, s, nil)
	m.addMachine("one", 1)
	m.plan(`workers: [{id: w, allowed_artifacts: w, run: 'touch w; sleep 2; echo x >"$SIGNS/started"; ` + untilGo + `'}]`)
	run := m.startRun()
	m.awaitSign("started")
	var workflows []struct {
		Execution struct{ WorkflowID string }
	}
	var state struct {
		PendingActivities []struct{ LastStartedTime, LastHeartbeatTime time.Time }
	}
	await(t, "the job's workflow", func() bool {
		listed := m.Run(s.program, "workflow", "list", "--address", s.address, "--output", "json", "--query", "WorkflowType='orch.job' AND TaskQueue='"+m.remote.TaskQueue+"'")
		return json.Unmarshal([]byte(listed.Stdout), &workflows) == nil && len(workflows) > 0
	})
	described := m.Run(s.program, "workflow", "describe", "--address", s.address, "--output", "json", "--workflow-id", workflows[0].Execution.WorkflowID)
	must(t, json.Unmarshal([]byte(described.Stdout), &state))
	// On a slow machine one may have been due, but not that early.
	if a := state.PendingActivities[0]; !a.LastHeartbeatTime.IsZero() && a.LastHeartbeatTime.Sub(a.LastStartedTime) < 10*time.Second {
		t.Errorf("a heartbeat came %s after the start", a.LastHeartbeatTime.Sub(a.LastStartedTime))
	}
	m.letGo()
	run.exits(t, 0)
}

func TestARefusedResultIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	m := newTeam(t, sharedServer(t), nil)
	m.origin.Write(orchtest.Files{"hooks/pre-receive": "#!/bin/sh\ngrep -q receipt || exit 0\necho no files over 1 byte >&2; exit 1\n"})
	m.origin.Run("chmod", "+x", "hooks/pre-receive")
	w := m.addMachine("one", 1)
	m.plan(`workers: [{id: w, allowed_artifacts: w.txt, run: 'echo "$MACHINE" | tee w.txt >>"$SIGNS/started"'}]`)
	run := m.startRun()
	run.exits(t, 2)

	saved := "refs/orch/" + m.status().RunID + "/w/1"
	contains(t, "the error", run.output.String(), "refuses the result", "no files over 1 byte", saved)
	contains(t, "the work", w.clone.Git("show", saved+":w.txt"), "one")
	m.wantSign("started", "one\n")
}
