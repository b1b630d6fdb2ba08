package modeltest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// Key is the made-up key with which every agent is signed in.
const Key = "made-up-key-for-tests"

const codexConfig = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`

// With a model named, Gemini CLI makes no call to choose one.
const geminiSettings = `{
  "model": {"name": "gemini-3.8-flash"},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`

// Equip gives the repository's user the pinned copy of an agent ("claude",
// "codex" or "gemini"), signed in to s and with all other traffic off. Without
// that copy the test is left out.
func (s *Server) Equip(t testing.TB, repo *orchtest.Repo, agent string) {
	t.Helper()
	Install(t, repo, agent)
	home := repo.In(repo.Home)
	repo.Env = append(slices.Clip(repo.Env), "HTTP_PROXY="+s.URL, "HTTPS_PROXY="+s.URL, "NO_PROXY=127.0.0.1")
	switch agent {
	case "claude":
		repo.Env = append(repo.Env, "ANTHROPIC_BASE_URL="+s.URL, "ANTHROPIC_API_KEY="+Key,
			"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	case "codex":
		Install(t, repo, "node")
		home.Write(orchtest.Files{".codex/config.toml": fmt.Sprintf(codexConfig, s.URL)})
		repo.Env = append(repo.Env, "SCRIPTED_API_KEY="+Key)
	case "gemini":
		Install(t, repo, "node")
		home.Write(orchtest.Files{".gemini/settings.json": geminiSettings})
		// It would start itself a second time, only to raise its memory limit.
		repo.Env = append(repo.Env, "GOOGLE_GEMINI_BASE_URL="+s.URL, "GEMINI_API_KEY="+Key, "GEMINI_CLI_NO_RELAUNCH=true")
	default:
		t.Fatalf("no such agent: %s", agent)
	}
}

// Install puts one of the test tools, such as bwrap, on the user's PATH.
func Install(t testing.TB, repo *orchtest.Repo, program string) {
	t.Helper()
	bin := filepath.Join(repo.Home, "bin")
	if os.Mkdir(bin, 0o755) == nil {
		repo.Env = slices.Clone(repo.Env)
		for i, pair := range repo.Env {
			if path, ok := strings.CutPrefix(pair, "PATH="); ok {
				repo.Env[i] = "PATH=" + bin + string(filepath.ListSeparator) + path
			}
		}
	}
	if err := os.Symlink(orchtest.Need(t, program), filepath.Join(bin, program)); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
}
