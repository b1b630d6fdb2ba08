package settings

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// names are the files and directories from which agents take settings, hooks, MCP
// servers or instructions, at any depth. Some file systems ignore letter case.
var names = text.Pattern(`(?i)(?:^|/)(?:` +
	`(?:claude|agents|gemini|qwen)(?:\.local|\.override)?\.md|\.mcp\.json|opencode\.jsonc?|` +
	`\.(?:claude|codex|gemini|agents|orch|qwen|cursor|opencode|windsurf)|` +
	`\.(?:cursor|windsurf|cline)rules|\.(?:gemini|cursor|aider)ignore|\.goosehints|\.aider\.[^/]*\.(?:yml|json)|` +
	`\.github/(?:copilot-instructions\.md|instructions|hooks)` +
	`)(?:/|$)`)

var (
	imported = text.Pattern(`(?:^|\s)@([^\s"'()<>]*[^\s"'()<>.,;:])`)
	command  = text.Pattern(`\b(?:command|args|\w+_file|apiKeyHelper)"?\s*[:=]\s*(\[[^\]]*\]|"(?:[^"\\]|\\.)*"|'[^']*')`)
	word     = text.Pattern(`[\w./@+-]+`)
	variable = text.Pattern(`\$\{?\w+\}?|\$\([^)]*\)`)
)

const modeSymlink = "120000"

// files tells which paths configure an agent.
type files struct {
	// used holds the paths that the target's settings draw in under other names.
	used map[string]bool
}

func (f files) has(name string) bool {
	for within := name; within != "."; within = path.Dir(within) {
		if f.used[strings.ToLower(within)] {
			return true
		}
	}
	return names().MatchString(name)
}

// findFiles follows the target's settings to what they link to, import and run.
func findFiles(ctx context.Context, repo *git.Repo, target string) (files, error) {
	listed, err := repo.Git("ls-tree", "-r", "-z", "--full-tree", target).Fields(ctx)
	if err != nil {
		return files{}, err
	}
	var unread []git.TreeEdit
	dirs := map[string]bool{".": true}
	for _, line := range listed { // "mode type id\tpath"
		about, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); fields[1] == "blob" {
			unread = append(unread, git.TreeEdit{Path: name, Mode: fields[0], ID: fields[2]})
		}
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	objects := repo.Objects()
	defer objects.Close()
	f := files{used: map[string]bool{}}
	for {
		var found []git.TreeEdit
		unread = slices.DeleteFunc(unread, func(entry git.TreeEdit) bool {
			is := f.has(entry.Path)
			if is {
				found = append(found, entry)
			}
			return is
		})
		if len(found) == 0 {
			return f, nil
		}
		for _, entry := range found {
			object, err := objects.Read(ctx, entry.ID)
			if err != nil {
				return files{}, err
			}
			for _, name := range references(entry, object.Data) {
				// A directory that a command is given is only what it works on.
				if entry.Mode == modeSymlink || !dirs[name] {
					f.used[strings.ToLower(name)] = true
				}
			}
		}
	}
}

// references returns the paths, from the root, that one of the settings' files may draw in.
func references(entry git.TreeEdit, content string) []string {
	dir := path.Dir(entry.Path)
	var paths []string
	switch ext := path.Ext(entry.Path); {
	case entry.Mode == modeSymlink:
		paths = append(paths, path.Join(dir, content))
	case isDocument(entry.Path):
		for _, match := range imported().FindAllStringSubmatch(content, -1) {
			// Code that is imported, such as package.json, is still the work to be tried.
			if isDocument(match[1]) {
				paths = append(paths, path.Join(dir, match[1]))
			}
		}
	case ext == ".json" || ext == ".toml":
		for _, match := range command().FindAllStringSubmatch(content, -1) {
			for _, name := range word().FindAllString(variable().ReplaceAllString(match[1], ""), -1) {
				paths = append(paths, path.Join(".", name), path.Join(dir, name))
			}
		}
	}
	return paths
}

func isDocument(name string) bool {
	return slices.Contains([]string{".md", ".mdc", ".mdx", ".txt", ".rst", ""}, strings.ToLower(path.Ext(name)))
}
