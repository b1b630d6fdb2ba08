package program

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// projectServers is the file in which a repository lists its MCP servers.
const projectServers = ".mcp.json"

// mcpServer is an entry of a settings file's "mcpServers".
type mcpServer struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

// MissingMCP returns those of the request's MCP servers that the agent lacks.
// An agent that orch cannot ask is taken to have the repository's.
func (a Agent) MissingMCP(ctx context.Context, req Request) []string {
	if len(req.MCP) == 0 {
		return nil
	}
	req.Env = a.Environ(req.Env)
	has := serverNames(readSettings(req.Dir, projectServers))
	if a.builtin != nil {
		has = a.builtin.mcpServers(ctx, a.config, req)
	}
	return slices.DeleteFunc(slices.Clone(req.MCP), func(name string) bool { return slices.Contains(has, name) })
}

// readSettings returns nothing for a file that is not there.
func readSettings(dir, path string) []byte {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, _ := os.ReadFile(path)
	return data
}

func serverNames(settings []byte) []string { return slices.Collect(maps.Keys(servers(settings))) }

// withoutComments drops the lines of a settings file that are comments.
func withoutComments(settings []byte) (plain []byte) {
	for line := range bytes.Lines(settings) {
		if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) {
			plain = append(plain, line...)
		}
	}
	return plain
}

func servers(settings []byte) map[string]mcpServer {
	var parsed struct {
		Servers map[string]mcpServer `json:"mcpServers"`
	}
	_ = json.Unmarshal(withoutComments(settings), &parsed) // what cannot be read is not there
	return parsed.Servers
}
