package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// MissingMCP returns those of the request's MCP servers that the agent lacks.
// An agent that orch cannot ask is taken to have those in the repository's
// .mcp.json, the file that most agents read.
func (a Agent) MissingMCP(ctx context.Context, req Request) []string {
	if len(req.MCP) == 0 {
		return nil
	}
	req.Env = a.Environ(req.Env)
	has := serversInFile(req.Dir, ".mcp.json")
	if a.builtin != nil {
		has = a.builtin.mcpServers(ctx, a.config, req)
	}
	return slices.DeleteFunc(slices.Clone(req.MCP), func(name string) bool { return slices.Contains(has, name) })
}

func serversInFile(dir, path string) []string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, _ := os.ReadFile(path) // no file, no servers
	return serversIn(data)
}

// serversIn reads the "mcpServers" of a settings file, which may hold comments.
func serversIn(settings []byte) []string {
	var plain []byte
	for line := range bytes.Lines(settings) {
		if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) {
			plain = append(plain, line...)
		}
	}
	var parsed struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	_ = json.Unmarshal(plain, &parsed)
	return slices.Collect(maps.Keys(parsed.Servers))
}
