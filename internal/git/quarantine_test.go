package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestNoGCTakesWhatAQuarantineKeeps(t *testing.T) {
	t.Parallel()
	const (
		gc    = "git gc -q --prune=now"
		begin = `echo "1 elsewhere" >.git/gc.pid`
		// A gc that looked before the ref was set prunes as if there were none.
		end = "mv .git/refs/kept ~/kept; git prune; mv ~/kept .git/refs/kept; rm .git/gc.pid"
	)
	for name, c := range map[string]struct{ beforeKeep, beforeRef, afterRef, afterKeep string }{
		"no gc":                {},
		"while it is written":  {beforeKeep: gc},
		"just before the ref":  {beforeRef: gc},
		"around all of it":     {beforeKeep: begin, afterKeep: end},
		"from before the ref":  {beforeRef: begin, afterKeep: end},
		"just around the ref":  {beforeRef: begin, afterRef: end},
		"one that was cut off": {beforeKeep: begin},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := orchtest.NewRepo(t, orchtest.Files{"a": "a\n"})
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			once := func(script *string) {
				if exit := r.Run("sh", "-ec", *script); exit.Code != 0 {
					t.Fatalf("%s: %s", *script, exit.Stderr)
				}
				*script = ""
			}
			repo, err := git.Open(t.Context(), r.Dir)
			must(err)
			q := repo.Quarantine()
			must(q.Open())
			blob, err := q.Repo().Git("hash-object", "-w", "--stdin").Stdin(strings.NewReader("work")).Line(t.Context())
			must(err)
			tree, err := q.Repo().EditTree(t.Context(), "HEAD", []git.Entry{{Path: "dir/b", Mode: filemode.Regular, ID: blob}})
			must(err)
			commit, err := q.Repo().CommitTree(t.Context(), git.NewCommit{Tree: tree, Parents: []string{"HEAD"}, Message: "Work"})
			must(err)

			repo.DropQuarantines() // not one that is open
			once(&c.beforeKeep)
			must(q.Keep(t.Context(), []string{commit + "^!"}, func() error {
				once(&c.beforeRef)
				defer once(&c.afterRef)
				return repo.UpdateRefs(t.Context(), "test", git.RefUpdate{Ref: "refs/kept", New: commit})
			}))
			// Keeping it again must not mark a pack that a gc may have listed for deletion.
			listed, _ := filepath.Glob(r.Dir + "/.git/objects/pack/*.pack")
			must(q.Keep(t.Context(), []string{commit + "^!"}, func() error {
				for _, pack := range listed {
					if _, err := os.Stat(strings.TrimSuffix(pack, "pack") + "keep"); err == nil {
						t.Errorf("%s is marked as kept after the fact", pack)
					}
				}
				return nil
			}))
			q.Close()
			once(&c.afterKeep)

			r.Git("fsck", "--strict")
			if got := r.Git("show", "refs/kept:dir/b"); got != "work" {
				t.Errorf("the file holds %q", got)
			}
			if left := r.Run("find", ".git/objects", "-name", "*.keep", "-o", "-name", "orch-*").Stdout; left != "" {
				t.Errorf("left behind: %s", left)
			}
		})
	}
}

func TestTheQuarantineOfAKilledProcessIsDropped(t *testing.T) {
	t.Parallel()
	r := orchtest.NewRepo(t, orchtest.Files{"a": "a\n"})
	r.Write(orchtest.Files{".git/objects/orch-quarantine-X/info/alternates": "..\n"})
	repo, err := git.Open(t.Context(), r.Dir)
	if err != nil {
		t.Fatal(err)
	}
	repo.DropQuarantines()
	if _, err := os.Stat(filepath.Join(r.Dir, ".git/objects/orch-quarantine-X")); err == nil {
		t.Error("it is still there")
	}
}
