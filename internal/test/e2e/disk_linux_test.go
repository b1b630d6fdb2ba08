package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

const hungryPlan = `
validate: test -s big
workers:
  - {id: big, run: seq 9000 >big && echo edit >>app, allowed_artifacts: [big, app], verification: test -s big}
  - {id: small, run: echo small >small, allowed_artifacts: small, depends_on: big}
  - {id: other, run: echo other >other, allowed_artifacts: other}
`

// onOwnDisk runs the test again in a mount namespace of its own, where the
// temporary directory is a small tmpfs. It reports whether this is that run.
func onOwnDisk(t *testing.T) bool {
	t.Helper()
	if disk := os.Getenv("ORCH_TEST_DISK"); disk != "" {
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"); err != nil {
			t.Skip("cannot mount: ", err) // the first run leaves the test out
		}
		t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
		return true
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	orch, disk := orchtest.Binary(t, "orch"), t.TempDir()
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^"+t.Name()+"$", fmt.Sprint("-disk-step=", *diskStep))
	// It is root in its namespace, and must not meet the real root's files in TMPDIR.
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "ORCH_TEST_DISK="+disk, "ORCH_TEST_BIN="+filepath.Dir(orch))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || strings.Contains(string(out), "cannot mount") {
		orchtest.LeaveOut(t, "needs user and mount namespaces")
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// TestAFullDisk gives a run more and more room, until that is enough. So the
// disk fills up at every stage of it.
func TestAFullDisk(t *testing.T) { //nolint:tparallel // the trials share one disk
	t.Parallel()
	if !onOwnDisk(t) {
		return
	}
	template := newProject(t, busyFiles(orchtest.Files{"orch.yaml": hungryPlan, "app": "app\n"}), "--template=")
	template.makeBusy()
	template.sh("cp -a . ../undisturbed; cd ../undisturbed; orch phase run")
	want := template.in(template.beside("undisturbed")).tree()

	disk := os.Getenv("ORCH_TEST_DISK")
	for pages, enough := 0, false; !enough && !t.Failed(); pages += *diskStep {
		t.Run(fmt.Sprint(pages, " pages"), func(t *testing.T) {
			template.sh(fmt.Sprintf("cd %q; rm -rf ./*; cp -a %q repo; mkdir state tmp", disk, template.Dir))
			p := &project{Repo: template.In(filepath.Join(disk, "repo")), t: t}
			p.Env = append(p.Env, "XDG_STATE_HOME="+disk+"/state", "TMPDIR="+disk+"/tmp")
			before := p.belongings()
			p.sh(fmt.Sprintf("head -c %d /dev/zero >../room; cat /dev/zero >../filler || rm ../room", pages*os.Getpagesize()))

			full := p.Run("orch", "phase", "run")
			if enough = full.Code == 0; !enough {
				wantEqual(t, "exit", full.Code, exitUsage)
				wantContains(t, full.Stderr, "disk is full")
			}
			p.sh("rm ../filler; orch phase run")
			wantEqual(t, "tree", p.tree(), want)
			wantEqual(t, "the user's files", p.belongings(), before)
			p.wantSound()
			if t.Failed() {
				t.Log(full.Stderr, full.Stdout)
			}
		})
	}
}
