package e2e_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/orch/orch/internal/test/orchtest"
)

// storedRuns names the archives of testdata/format1, whose README describes them.
var storedRuns = []string{"blocked", "hooks", "killed", "landed", "landing", "proposed", "undone", "waiting"}

func readStored(t *testing.T, name string, fill *strings.Replacer) *txtar.Archive {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(orchtest.Root(), "testdata", "format1", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return txtar.Parse([]byte(fill.Replace(string(data))))
}

// unpackStored makes the repository of an archive. The archive's status.json,
// refs and objects are left beside it.
func unpackStored(t *testing.T, name string) *project {
	t.Helper()
	p := newProject(t, nil)
	p.provide("orch", orchtest.Binary(t, "orch"))
	// The stored runs had no configuration to open $HOME, so their ledger lies outside it.
	p.sh("rm -r ~/.config; mkdir ../signs; ln -s ../signs/ledger ~/ledger")
	root := p.In(filepath.Dir(p.Dir))
	digest := sha256.Sum256([]byte(filepath.Join(p.Dir, ".git")))
	archive := readStored(t, name, strings.NewReplacer("@ROOT@", root.Dir, "@DIGEST@", fmt.Sprintf("%x", digest[:4])))
	for _, file := range archive.Files {
		if file.Name == "objects" || file.Name == "refs" {
			root.Write(orchtest.Files{file.Name: string(file.Data)})
		}
	}
	p.sh(`git fast-import --quiet --force <../objects
		git for-each-ref --format='delete %(refname)' refs/dangling | git update-ref --stdin
		git reflog expire --expire=now --all; git reset -q --hard
		git for-each-ref --format='%(objectname) %(refname)' | diff ../refs -
		git rev-parse -q --verify origin/main || exit 0
		git init -q --bare ../origin; git remote add origin ../origin; git push -q origin 'refs/remotes/origin/*:refs/heads/*'`)
	for _, file := range archive.Files {
		path, form, _ := strings.Cut(file.Name, " ")
		content := string(file.Data)
		switch form {
		case "(no newline)":
			content = strings.TrimSuffix(content, "\n")
		case "(base64)":
			decoded, err := base64.StdEncoding.DecodeString(content)
			p.must(err)
			content = string(decoded)
		}
		root.Write(orchtest.Files{path: content})
		if strings.HasPrefix(content, "#!") {
			p.must(os.Chmod(p.beside(path), 0o755))
		}
	}
	p.restampWorktrees()
	return p
}

// restampWorktrees tells each unpacked worktree's record the inode and the time
// of its index, which no archive can keep.
func (p *project) restampWorktrees() {
	records, err := filepath.Glob(filepath.Join(p.Home, ".local/state/orch/*/*.json"))
	p.must(err)
	for _, record := range records {
		index, err := os.Stat(filepath.Join(p.Dir, ".git/worktrees/orch-"+strings.TrimSuffix(filepath.Base(record), ".json"), "orch-base-index"))
		p.must(err)
		content, err := os.ReadFile(record)
		p.must(err)
		stamp := fmt.Sprintf(`"Index":{"Inode":%d,"Size":%d,"Modified":%d}`, index.Sys().(*syscall.Stat_t).Ino, index.Size(), index.ModTime().UnixNano())
		p.must(os.WriteFile(record, regexp.MustCompile(`"Index":{.*?}`).ReplaceAll(content, []byte(stamp)), 0o644))
	}
}

// wantRan checks which of the plan's commands have run since the last call.
func (p *project) wantRan(want ...string) {
	p.t.Helper()
	ran := strings.Fields(p.sign("ledger"))
	slices.Sort(ran)
	wantEqual(p.t, "commands that ran", strings.Join(ran, " "), strings.Join(want, " "))
	p.must(os.RemoveAll(p.beside("signs/ledger")))
}

// wantLanded checks that the checkout is clean at main, and what its files hold.
func (p *project) wantLanded(files orchtest.Files) {
	p.t.Helper()
	wantEqual(p.t, "status", p.status().Status, "landed")
	wantEqual(p.t, "uncommitted files", p.Git("status", "--porcelain"), "")
	for name, want := range files {
		wantEqual(p.t, name, p.Git("show", "main:"+name), want)
	}
	p.wantSound()
}

func (p *project) wantUndoRestores(commit string) {
	p.t.Helper()
	p.Orch(0, "undo")
	wantEqual(p.t, "main after undo", p.Git("rev-parse", "main"), commit)
	wantEqual(p.t, "uncommitted files", p.Git("status", "--porcelain"), "")
}

// wantFields checks that got has every value of want, which is decoded JSON.
// An object may have gained fields.
func wantFields(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, isObject := got.(map[string]any)
		wantEqual(t, path+" is an object", isObject, true)
		for name, value := range want {
			wantFields(t, path+"."+name, fields[name], value)
		}
	case []any:
		items, isList := got.([]any)
		if !isList || len(items) != len(want) {
			t.Errorf("%s:\n got %v\nwant %v", path, got, want)
			return
		}
		for i := range want {
			wantFields(t, fmt.Sprintf("%s[%d]", path, i), items[i], want[i])
		}
	default:
		wantEqual(t, path, got, want)
	}
}

func TestStoredJournalsHoldEveryFactOfFormat1(t *testing.T) {
	t.Parallel()
	found := map[string]bool{}
	for _, name := range storedRuns {
		for _, file := range readStored(t, name, strings.NewReplacer()).Files {
			if filepath.Base(file.Name) != "journal.jsonl" {
				continue
			}
			for line := range strings.Lines(string(file.Data)) {
				var event struct{ Type string }
				if err := json.Unmarshal([]byte(line), &event); err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				found[event.Type] = true
			}
		}
	}
	const all = "adopted answered approved barrier_judged blocked committed halted invalidated job_finished job_started " +
		"landed landing merged noted opened passed phase_entered proposed proposing published " +
		"rebased refused replanned reported resumed skipped started stopped undone withdrawn"
	wantEqual(t, "facts", strings.Join(slices.Sorted(maps.Keys(found)), " "), all)
}

func TestStoredRunsReadAsTheyDid(t *testing.T) {
	t.Parallel()
	for _, name := range storedRuns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := unpackStored(t, name)
			journal := p.sh("cat " + p.journal())
			var got, want map[string]any
			p.must(json.Unmarshal([]byte(p.Orch(0, "status", "--json").Stdout), &got))
			p.must(json.Unmarshal([]byte(p.Read("../status.json")), &want))
			if steps, then := got["next"].([]any), want["next"].([]any); len(steps) > len(then) { // more advice may follow
				got["next"] = steps[:len(then)]
			}
			wantFields(t, "status", got, want)

			status := p.status()
			wantContains(t, p.says(0, "status"), status.RunID)
			wantContains(t, p.says(0, "runs"), status.RunID)
			wantContains(t, p.says(0, "report"), status.RunID)
			p.Orch(0, "review")
			for _, w := range status.Workers {
				if w.Status == "passed" && len(w.FilesChanged) > 0 {
					wantContains(t, p.says(0, "review", w.ID, "--patch"), "+++ b/"+w.FilesChanged[0])
				}
			}
			wantEqual(t, "the journal", p.sh("cat "+p.journal()), journal)
			p.wantRan()
		})
	}
}

// eachWayOn runs test for both commands that continue a stored run.
func eachWayOn(t *testing.T, name string, test func(p *project, command []string)) {
	t.Helper()
	for _, command := range []string{"phase run", "land"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			test(unpackStored(t, name), strings.Fields(command))
		})
	}
}

func TestStoredLandedRunIsUpToDateAndCanBeUndone(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "landed")
	landed := p.Git("rev-parse", "main")
	p.Orch(0, "phase", "run")
	p.Orch(0, "land")
	p.wantRan()
	wantEqual(t, "main", p.Git("rev-parse", "main"), landed)
	wantContains(t, p.says(0, "review", "draft", "--attempts"), "+rough", "+final")
	wantContains(t, p.says(0, "log", "look"), "The list is empty")
	p.wantUndoRestores(p.Git("rev-parse", ":/^Add a worker"))
}

func TestStoredLandedRunRunsOnlyAnAddedWorker(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "landed")
	p.sh(`echo '  - {id: more, run: sh sign; echo more >more, allowed_artifacts: more}' >>orch.yaml; git commit -qam More`)
	p.Orch(0, "phase", "run")
	p.wantRan("final/spec", "more", "validate")
	p.wantLanded(orchtest.Files{"more": "more", "list": "apples\npears", "draft": "final"})
}

func TestStoredBlockedRunRetriesOnlyWhatFailed(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "blocked")
	base := p.Git("rev-parse", "main")
	p.Orch(exitRefused, "land")
	p.wantRan()
	p.sh("touch ~/mended; mkdir -p ~/.config/orch; echo 'flaky: test -e ~/mended' >~/.config/orch/config.yaml; orch phase run")
	p.wantRan("after", "bad")
	p.wantLanded(orchtest.Files{"good": "good", "bad": "bad", "after": "bad"})
	p.wantUndoRestores(base)
}

func TestStoredWaitingRunTakesItsAnswers(t *testing.T) {
	t.Parallel()
	eachWayOn(t, "waiting", func(p *project, command []string) {
		base := p.Git("rev-parse", "main")
		p.Orch(exitWaiting, command...)
		p.wantRan()
		p.sh("orch answer asks Four!; orch approve gated; orch review unread --approve")
		p.Orch(0, command...)
		p.wantRan("asks", "gated")
		p.wantLanded(orchtest.Files{"asks": "tabs", "allowed": "allowed", "read": "read", "unread": "unread", "fixed": "by hand", "copy": "by hand"})
		p.wantUndoRestores(base)
	})
}

func TestStoredProposalIsUpdatedAndEndsWhenMerged(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "proposed")
	base, branch := p.Git("rev-parse", "main"), "orch/"+p.status().RunID+"/integration"
	p.Orch(0, "phase", "run")
	p.Orch(0, "land")
	p.wantRan()
	wantEqual(t, "status", p.status().Status, "proposed")
	wantEqual(t, "main", p.Git("rev-parse", "main"), base)

	// The push replaces the earlier one, which it may only because the journal names that.
	p.sh("echo note >note; git add note; git commit -qm Note; git push -q origin main; orch phase run")
	p.wantRan("validate")
	wantEqual(t, "the pushed note", p.Git("-C", "../origin", "show", branch+":note"), "note")

	p.sh("git pull -q --ff-only origin " + branch + "; orch land")
	p.wantRan()
	p.wantLanded(orchtest.Files{"a": "a", "b": "b"})
}

func TestStoredKilledRunKeepsItsWorkAndDoesTheRest(t *testing.T) {
	t.Parallel()
	eachWayOn(t, "killed", func(p *project, command []string) {
		base := p.Git("rev-parse", "main")
		p.Orch(0, command...)
		p.wantRan("later", "verify-checking", "working")
		// The first line was only in the killed agent's worktree.
		p.wantLanded(orchtest.Files{"done": "done", "checking": "checking", "later": "line\nline"})
		p.wantUndoRestores(base)
	})
}

func TestStoredLandingIsFinished(t *testing.T) {
	t.Parallel()
	eachWayOn(t, "landing", func(p *project, command []string) {
		base := p.Git("rev-parse", "main")
		p.Orch(0, command...)
		p.wantRan()
		p.wantLanded(orchtest.Files{"name": "new", "b": "b"})
		p.wantUndoRestores(base)
	})
}

func TestStoredUndoneRunStaysUndone(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "undone")
	base, undone := p.Git("rev-parse", "main"), p.status().RunID
	wantContains(t, p.says(exitRefused, "land"), "undone")
	p.Orch(exitUsage, "undo")
	wantEqual(t, "main", p.Git("rev-parse", "main"), base)
	p.wantRan()

	p.Orch(0, "phase", "run")
	p.wantRan("a")
	p.wantLanded(orchtest.Files{"a": "a"})
	wantEqual(t, "the run is a new one", p.status().RunID != undone, true)
}

func TestStoredMergeLandsFromItsCopyOfThePlan(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "hooks")
	base := p.Git("rev-parse", "main")
	p.Orch(0, "land")
	p.wantRan()
	p.wantLanded(orchtest.Files{"src/good": "work"})
	p.wantUndoRestores(base)
}

func TestStoredHooksStillGuard(t *testing.T) {
	t.Parallel()
	p := unpackStored(t, "hooks")
	p.sh("git merge -q agent/also; git push -q origin main")
	p.wantRan("own-hook")

	wantContains(t, p.shExits(128, "git merge --no-edit agent/bad").Stderr, "refused", "secret")
	p.sh("git merge --abort; ORCH_GUARD=off git merge -q --no-edit agent/bad")
	wantContains(t, p.shExits(1, "git push origin main").Stderr, "Nothing was pushed", "secret")
	wantContains(t, p.shExits(1, "git push origin agent/bad").Stderr, "pre-receive hook declined", "secret")

	p.Orch(0, "hook", "uninstall")
	wantEqual(t, "pre-push", p.Read(".git/hooks/pre-push"), "#!/bin/sh\necho own-hook >>~/ledger\n")
}
