package scripts

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
)

const manifestName = "package.json"

// packageScripts follows npm, or a program like it, to the scripts that its arguments name.
func (f *finder) packageScripts(program string, args, dirs []string) {
	everywhere := program == "turbo" || program == "lerna"
	var names []string
	for i, arg := range args {
		switch option, value, _ := strings.Cut(arg, "="); option {
		case "--prefix", "--cwd", "--dir", "-C":
			if value == "" && i+1 < len(args) {
				value = args[i+1]
			}
			dirs = resolve(value, dirs)
		case "-r", "--recursive", "-w", "-ws", "--workspace", "--workspaces", "workspace", "workspaces", "-F", "--filter":
			everywhere = true
		case "t", "tst":
			names = append(names, "test")
		case "ci", "i", "install":
			names = append(names, "install", "prepare")
		case "exec":
			f.command(append([]string{"exec"}, args[i+1:]...), dirs)
		default:
			names = append(names, arg)
		}
	}
	if program == "bun" {
		f.interpret(args, dirs)
	}
	if everywhere {
		dirs = with(dirs, f.packages()...)
	}
	for _, dir := range dirs {
		f.runEntries(dir, names)
	}
}

// packages returns each directory that has a manifest.
func (f *finder) packages() []string {
	paths, err := f.tree.Paths()
	f.err = errors.Join(f.err, err)
	var dirs []string
	for _, name := range paths {
		if path.Base(name) == manifestName {
			dirs = append(dirs, path.Dir(name))
		}
	}
	return dirs
}

// runEntries follows the scripts of dir's manifest that fit the patterns, with
// those that run before and after them.
func (f *finder) runEntries(dir string, patterns []string) {
	file := path.Join(dir, manifestName)
	source, _, err := read(f.tree, file)
	f.err = errors.Join(f.err, err)
	_, scripts := parseManifest(source)
	for name := range scripts {
		fits := func(pattern string) bool {
			matched, _ := path.Match(pattern, name) // a bad pattern matches nothing
			return matched
		}
		if !slices.ContainsFunc(patterns, fits) {
			continue
		}
		f.files[file] = true
		for _, entry := range []string{"pre" + name, name, "post" + name} {
			f.entries[file] = with(f.entries[file], entry)
			f.shell(scripts[entry], []string{dir})
		}
	}
}

// parseManifest returns no fields for a package.json that npm could not read.
func parseManifest(source []byte) (fields map[string]json.RawMessage, scripts map[string]string) {
	scripts = map[string]string{}
	if json.Unmarshal(bytes.TrimPrefix(source, []byte("\uFEFF")), &fields) != nil {
		return nil, scripts
	}
	var written map[string]string
	_ = json.Unmarshal(fields["scripts"], &written) // what is not text is no script
	maps.Copy(scripts, written)
	return fields, scripts
}

// restoreEntries returns the manifest now with the named scripts as old has
// them. All else stays, so that a new dependency is no change to a script.
func restoreEntries(old, now []byte, names []string) []byte {
	_, before := parseManifest(old)
	fields, scripts := parseManifest(now)
	if fields == nil {
		return old
	}
	if !slices.ContainsFunc(names, func(name string) bool { return scripts[name] != before[name] }) {
		return now
	}
	for _, name := range names {
		scripts[name] = before[name]
		if before[name] == "" {
			delete(scripts, name)
		}
	}
	// Both hold only what was decoded from JSON, and so can be encoded.
	fields["scripts"], _ = json.Marshal(scripts)
	restored, _ := json.MarshalIndent(fields, "", "  ")
	return append(restored, '\n')
}
