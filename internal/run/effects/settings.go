package effects

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

const tagPrefix = "refs/tags/"

// settings are the repository's configuration, hooks and tags as the run found
// them. All worktrees share these, so a worker that nothing confines can change
// them by accident.
type settings struct {
	config     git.Config
	configFile []byte
	hooksDir   string
	hooks      map[string][]byte

	unconfined bool
	tags       map[string]string // read only if unconfined
}

func (w *world) watchSettings(ctx context.Context) error {
	repo, config := w.Repo, w.Config
	sandbox, err := agent.Sandbox(w.Plan)
	if err != nil {
		return err
	}
	s := &settings{config: config, hooksDir: filepath.Join(repo.CommonDir, "hooks"), unconfined: sandbox.Name == ""}
	if dir := config["core.hookspath"]; filepath.IsAbs(dir) {
		s.hooksDir = dir
	} else if dir != "" {
		s.hooksDir = filepath.Join(repo.Dir(), dir)
	}
	s.configFile, _ = os.ReadFile(filepath.Join(repo.CommonDir, "config"))
	s.hooks = readHooks(s.hooksDir)
	if s.unconfined {
		s.tags, err = repo.Refs(ctx, tagPrefix)
	}
	w.settings = s
	return err
}

// readHooks leaves out what cannot be read: git could not run that either.
func readHooks(dir string) map[string][]byte {
	hooks := map[string][]byte{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".sample") {
			continue
		}
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			hooks[entry.Name()] = content
		}
	}
	return hooks
}

// changedSettings tells the person what has changed, and how to restore it. If a
// worker can have done it, a run that would go on blocks.
func (w *world) changedSettings(ctx context.Context) []schedule.Fact {
	if w.settings == nil || w.Run.Status == schedule.StatusLanded {
		return nil // it was called just before, and landing may itself change tracked hooks
	}
	changes := slices.Concat(w.changedConfig(ctx), w.changedHooks(), w.changedTags(ctx))
	if len(changes) > 0 && w.settings.unconfined {
		detail := strings.Join(changes, "\n") + "\nNo sandbox confined the workers, so one may have done that. Restore it unless it was you, and run again"
		switch {
		case w.Run.Status == schedule.StatusRunning:
			return []schedule.Fact{schedule.Halted{Status: schedule.StatusBlocked, Detail: detail}}
		case w.Run.Status == schedule.StatusPaused:
			return []schedule.Fact{schedule.Stopped{Status: schedule.StatusBlocked, Detail: detail}}
		case w.Run.Detail == detail:
			return nil
		}
	}
	var notes []schedule.Fact
	for _, note := range changes {
		if !slices.Contains(w.Run.Notes, note) {
			notes = append(notes, schedule.Noted{Text: note})
		}
	}
	return notes
}

func (w *world) changedTags(ctx context.Context) []string {
	if !w.settings.unconfined {
		return nil
	}
	now, err := w.Repo.Refs(ctx, tagPrefix)
	if err != nil {
		return []string{"the tags can no longer be read: " + err.Error()}
	}
	var changes []string
	for _, ref := range keysOfBoth(w.settings.tags, now) {
		name := strings.TrimPrefix(ref, tagPrefix)
		switch before := w.settings.tags[ref]; before {
		case now[ref]:
		case "":
			changes = append(changes, fmt.Sprintf("the tag %s was made during the run; remove it with `git tag -d %s`", name, text.Word(name)))
		default:
			changes = append(changes, fmt.Sprintf("the tag %s changed during the run; restore it with `git tag -f %s %s`", name, text.Word(name), before))
		}
	}
	return changes
}

func (w *world) changedConfig(ctx context.Context) []string {
	path := filepath.Join(w.Repo.CommonDir, "config")
	if now, _ := os.ReadFile(path); bytes.Equal(now, w.settings.configFile) && !w.settings.unconfined {
		return nil
	}
	now, err := w.Repo.Config(ctx)
	if err != nil {
		return []string{fmt.Sprintf("%s changed during the run and can no longer be read: %v", path, err)}
	}
	var notes []string
	for _, key := range keysOfBoth(w.settings.config, now) {
		before, wasSet := w.settings.config[key]
		// What a branch tracks changes in everyday work, and harms nothing.
		if strings.HasPrefix(key, "branch.") || before == now[key] {
			continue
		}
		change := key + " changed during the run"
		switch section, _, _ := strings.Cut(key, "."); {
		case !wasSet:
			change += fmt.Sprintf("; restore it with `git config --unset %s`", text.Word(key))
		case section == "core" || section == "user": // the values of others may hold a password
			change += fmt.Sprintf("; restore it with `git config %s %s`", key, text.Word(before))
		}
		notes = append(notes, change)
	}
	return notes
}

func (w *world) changedHooks() []string {
	var notes []string
	now := readHooks(w.settings.hooksDir)
	for _, name := range keysOfBoth(w.settings.hooks, now) {
		before, existed := w.settings.hooks[name]
		if bytes.Equal(before, now[name]) {
			continue
		}
		hook, backup := filepath.Join(w.settings.hooksDir, name), filepath.Join(w.Run.Dir, name+".before")
		advice := fmt.Sprintf("remove it with `rm %s`", text.Word(hook))
		if existed {
			advice = fmt.Sprintf("restore it with `cp %s %s`", text.Word(backup), text.Word(hook))
			if err := os.WriteFile(backup, before, 0o755); err != nil {
				advice = "its old content could not be saved: " + err.Error()
			}
		}
		notes = append(notes, fmt.Sprintf("the %s hook changed during the run; %s", name, advice))
	}
	return notes
}

func keysOfBoth[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
