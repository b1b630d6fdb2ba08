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
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/text"
)

// settings are the repository's hooks and core.* configuration as the run found
// them. All worktrees share these, so a worker can change them by accident.
type settings struct {
	config     git.Config
	configFile []byte
	hooksDir   string
	hooks      map[string][]byte
}

func watchSettings(repo *git.Repo, config git.Config) *settings {
	s := &settings{config: config, hooksDir: filepath.Join(repo.CommonDir, "hooks")}
	if dir := config["core.hookspath"]; filepath.IsAbs(dir) {
		s.hooksDir = dir
	} else if dir != "" {
		s.hooksDir = filepath.Join(repo.Dir(), dir)
	}
	s.configFile, _ = os.ReadFile(filepath.Join(repo.CommonDir, "config"))
	s.hooks = readHooks(s.hooksDir)
	return s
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

// changedSettings tells the person what has changed, and how to restore it.
func (w *world) changedSettings(ctx context.Context) []schedule.Fact {
	if w.settings == nil || w.Run.Status == schedule.StatusLanded {
		return nil // it was called just before, and landing may itself change tracked hooks
	}
	var notes []schedule.Fact
	for _, note := range slices.Concat(w.changedConfig(ctx), w.changedHooks()) {
		if !slices.Contains(w.Run.Notes, note) {
			notes = append(notes, schedule.Noted{Text: note})
		}
	}
	return notes
}

func (w *world) changedConfig(ctx context.Context) []string {
	path := filepath.Join(w.Repo.CommonDir, "config")
	if now, _ := os.ReadFile(path); bytes.Equal(now, w.settings.configFile) {
		return nil
	}
	now, err := w.Repo.Config(ctx)
	if err != nil {
		return []string{fmt.Sprintf("%s changed during the run and can no longer be read: %v", path, err)}
	}
	var notes []string
	for _, key := range keysOfBoth(w.settings.config, now) {
		before, wasSet := w.settings.config[key]
		if !strings.HasPrefix(key, "core.") || before == now[key] {
			continue
		}
		restore := "git config --unset " + key
		if wasSet {
			restore = fmt.Sprintf("git config %s %s", key, text.Word(before))
		}
		notes = append(notes, fmt.Sprintf("%s changed to %q during the run; restore it with `%s`", key, now[key], restore))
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
