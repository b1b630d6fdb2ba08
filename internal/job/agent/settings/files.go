package settings

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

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

// files tells which paths configure an agent. It holds those that the target's
// settings draw in under other names.
type files map[string]bool

func (f files) has(name string) bool {
	for within := name; within != "."; within = path.Dir(within) {
		if f[strings.ToLower(within)] {
			return true
		}
	}
	return names().MatchString(name)
}

// findFiles follows the target's settings to what they link to, import and run.
func findFiles(ctx context.Context, repo *git.Repo, target string) (files, error) {
	unread, err := repo.Entries(ctx, target)
	if err != nil {
		return nil, err
	}
	dirs := map[string]bool{".": true}
	for _, entry := range unread {
		for dir := path.Dir(entry.Path); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	objects := repo.Objects()
	defer objects.Close()
	f := files{}
	for {
		var found []git.Entry
		unread = slices.DeleteFunc(unread, func(entry git.Entry) bool {
			is := entry.Mode.IsFile() && f.has(entry.Path)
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
				return nil, err
			}
			for _, name := range references(entry, object.Data) {
				// A directory that a command is given is only what it works on.
				if entry.Mode == filemode.Symlink || !dirs[name] {
					f[strings.ToLower(name)] = true
				}
			}
		}
	}
}

// references returns the paths, from the root, that one of the settings' files may draw in.
func references(entry git.Entry, content string) []string {
	dir := path.Dir(entry.Path)
	var paths []string
	switch ext := path.Ext(entry.Path); {
	case entry.Mode == filemode.Symlink:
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
