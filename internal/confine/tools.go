package confine

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/orch/orch/internal/proc"
)

// toolCaches gives the directories in which programs keep what they download and
// build. Those of an installed program are made, since it could not do that itself.
var toolCaches = map[string][]string{
	"sh":     {"$XDG_CACHE_HOME"}, // Go's builds, pip, uv, Poetry, ccache and many more
	"go":     {"$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE"},
	"npm":    {"~/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE"},
	"yarn":   {"~/.yarn/berry"},
	"pnpm":   {"$PNPM_HOME/store"},
	"bun":    {"~/.bun/install/cache"},
	"cargo":  {"$CARGO_HOME/registry", "$CARGO_HOME/git", "$CARGO_TARGET_DIR"},
	"java":   {"~/.m2/repository", "~/.m2/wrapper", "$GRADLE_USER_HOME"},
	"sbt":    {"~/.ivy2", "~/.sbt"},
	"uv":     {"$XDG_DATA_HOME/uv/python", "$UV_CACHE_DIR"},
	"pipenv": {"$XDG_DATA_HOME/virtualenvs"},
	"hatch":  {"$XDG_DATA_HOME/hatch"},
	"bundle": {"~/.bundle/cache"},
	"dotnet": {"~/.nuget", "~/.dotnet"},
}

// otherCaches are writable where they exist.
var otherCaches = []string{
	"~/Library/Caches", "~/.ccache",
	"$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate", "$CARGO_HOME/.global-cache",
}

// agentStates gives where agents keep their sign-in and their sessions. The first is made.
var agentStates = map[string][]string{
	"claude":   {"$CLAUDE_CONFIG_DIR", "~/.claude.json", "$XDG_STATE_HOME/claude"},
	"codex":    {"$CODEX_HOME"},
	"gemini":   {"$GEMINI_CLI_HOME/.gemini"},
	"aider":    {"~/.aider"},
	"copilot":  {"~/.copilot"},
	"goose":    {"$XDG_STATE_HOME/goose", "$XDG_DATA_HOME/goose"},
	"opencode": {"$XDG_DATA_HOME/opencode", "$XDG_STATE_HOME/opencode"},
	"qwen":     {"~/.qwen"},
}

// fallback is what a tool takes the variable name for when it is not set.
func fallback(name string) string {
	if name == "PNPM_HOME" && runtime.GOOS == "darwin" {
		return "~/Library/pnpm"
	}
	return fallbacks[name]
}

var fallbacks = map[string]string{
	"XDG_CACHE_HOME": "~/.cache", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",
	"GOPATH": "~/go", "PNPM_HOME": "$XDG_DATA_HOME/pnpm", "CARGO_HOME": "~/.cargo", "GRADLE_USER_HOME": "~/.gradle",
	"GNUPGHOME": "~/.gnupg", "CLAUDE_CONFIG_DIR": "~/.claude", "CODEX_HOME": "~/.codex", "GEMINI_CLI_HOME": "~",
}

// locate resolves the ~ or $NAME with which path starts. It returns "" if that has no value.
func locate(path string, env []string) string {
	first, rest, _ := strings.Cut(path, "/")
	var dir string
	switch {
	case filepath.IsAbs(path):
		return path
	case first == "~":
		dir = proc.Getenv(env, "HOME")
	case strings.HasPrefix(first, "$"):
		dir, _, _ = strings.Cut(proc.Getenv(env, first[1:]), ":") // GOPATH is a list
		dir = cmp.Or(dir, locate(fallback(first[1:]), env))
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, rest)
}

var installed = sync.OnceValue(func() map[string]bool {
	programs := map[string]bool{}
	for program := range toolCaches {
		_, err := exec.LookPath(program)
		programs[program] = err == nil
	}
	return programs
})

// caches lists the tools' caches, and the directories that variables such as CCACHE_DIR name.
func caches(env []string) []string {
	var paths []string
	for program, dirs := range toolCaches {
		for _, dir := range dirs {
			path := locate(dir, env)
			if installed()[program] {
				_ = makeIfMissing(path) // the tool will say so, should it matter
			}
			paths = append(paths, path)
		}
	}
	for _, path := range otherCaches {
		paths = append(paths, locate(path, env))
	}
	for _, pair := range env {
		name, dir, _ := strings.Cut(pair, "=")
		if strings.HasSuffix(strings.TrimSuffix(name, "_DIR"), "CACHE") {
			paths = append(paths, dir)
		}
	}
	return paths
}

// AgentState lists where the agent called name keeps its state. One that is not
// known may be a script around any that is, so it gets the places of all.
func AgentState(name string, env []string) []string {
	var paths []string
	_, known := agentStates[name]
	for program, places := range agentStates {
		if known && program != name {
			continue
		}
		if _, err := exec.LookPath(program); err == nil {
			_ = os.MkdirAll(locate(places[0], env), 0o700) // the agent will say so, should it matter
		}
		for _, place := range places {
			paths = append(paths, locate(place, env))
		}
	}
	return paths
}
