package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/git"
)

// mergeTree runs git's merge in a scratch directory. Git takes attributes from
// its work tree, so that is given those of the tree named attributes.
func (r *Repo) mergeTree(ctx context.Context, ours, theirs git.Commit, attributes string) (Result, error) {
	scratch, err := os.MkdirTemp("", "orch-merge-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.Abs(scratch); err != nil {
		return Result{}, err
	}
	workTree := filepath.Join(scratch, "tree")
	if err := os.Mkdir(workTree, 0o700); err != nil {
		return Result{}, err
	}
	if err := r.copyAttributes(ctx, workTree, attributes, ours.Tree, theirs.Tree); err != nil {
		return Result{}, err
	}
	if err := r.copyDrivers(ctx, workTree, attributes); err != nil {
		return Result{}, err
	}
	fields, err := r.git.In(workTree).Git("merge-tree", "--write-tree", "-z", ours.ID, theirs.ID).Env(
		"GIT_DIR="+r.git.GitDir, "GIT_WORK_TREE="+workTree, "GIT_INDEX_FILE="+filepath.Join(scratch, "no-index"),
		"GIT_ATTR_SOURCE="+attributes, "GIT_ATTR_NOSYSTEM=1",
	).Config(
		"core.attributesFile="+os.DevNull, "core.fsmonitor=false", "core.sparseCheckout=false", "diff.algorithm=histogram",
		"merge.conflictStyle=merge", "merge.default=text", "merge.directoryRenames=conflict",
		"merge.renameLimit=7000", "merge.renames=true", "merge.renormalize=false",
	).Fields(ctx)

	// Exit 1 means a conflict only if a tree comes with it.
	hasTree := len(fields) > 0 && len(fields[0]) == len(ours.Tree)
	switch {
	case hasTree && err == nil:
		return Result{Tree: fields[0]}, nil
	case hasTree && git.Exited(err, 1):
		conflicts, err := parseConflicts(fields[1:])
		return Result{Tree: fields[0], Conflicts: conflicts}, err
	case err == nil:
		return Result{}, errors.New("git merge-tree printed no tree")
	case strings.Contains(err.Error(), "unrelated histories"):
		return Result{}, r.unrelated(ours.ID, theirs.ID)
	}
	return Result{}, err
}

// copyAttributes writes the .gitattributes files of the tree source into dir,
// but only for the directories in which ours and theirs differ.
func (r *Repo) copyAttributes(ctx context.Context, dir, source, ours, theirs string) error {
	t, err := r.readTree(ctx, source)
	if err != nil {
		return err
	}
	if err := r.copyFile(ctx, filepath.Join(dir, ".gitattributes"), t.find(".gitattributes")); err != nil {
		return err
	}
	return r.eachDifference(ctx, ours, theirs, func(name string, ours, theirs version) error {
		below := t.find(name).subtree()
		if below == "" || reservedName(name) != "" {
			return nil
		}
		return r.copyAttributes(ctx, filepath.Join(dir, name), below, ours.subtree(), theirs.subtree())
	})
}

// copyDrivers writes into dir the files of the tree source that a merge driver's
// command names, such as a script that the repository keeps.
func (r *Repo) copyDrivers(ctx context.Context, dir, source string) error {
	config, err := r.readConfig(ctx)
	if err != nil {
		return err
	}
	for key, command := range config {
		if !strings.HasPrefix(key, "merge.") || !strings.HasSuffix(key, ".driver") {
			continue
		}
		for word := range strings.FieldsSeq(command) {
			name := path.Clean(strings.Trim(word, `"'`))
			if reservedName(name) != "" {
				continue
			}
			found, err := r.lookUp(ctx, source, name)
			if err == nil {
				err = r.copyFile(ctx, filepath.Join(dir, name), found)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) copyFile(ctx context.Context, file string, v version) error {
	if !v.mode.isRegular() {
		return nil
	}
	blob, err := r.readObject(ctx, v.id(), "blob")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(blob.Data), os.FileMode(v.mode).Perm())
}

// parseConflicts reads what follows the tree in the output of merge-tree -z:
// index entries, an empty field, and then messages with their paths.
func parseConflicts(fields []string) ([]Conflict, error) {
	kinds := map[string]string{}
	for ; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
		_, path, _ := strings.Cut(fields[0], "\t")
		kinds[path] = ""
	}
	for fields = fields[min(1, len(fields)):]; len(fields) > 0; {
		count, err := strconv.Atoi(fields[0])
		if err != nil || count < 1 || len(fields) < count+3 {
			break // advice in prose follows a submodule's conflict
		}
		paths, kind := fields[1:1+count], conflictKind(fields[1+count], fields[2+count])
		fields = fields[count+3:]
		if kind == "" {
			continue
		}
		// Some conflicts of directories leave no entry in the index.
		if !slices.ContainsFunc(paths, func(path string) bool { _, ok := kinds[path]; return ok }) {
			kinds[paths[0]] = ""
		}
		for _, path := range paths {
			if known, ok := kinds[path]; ok && known == "" {
				kinds[path] = kind
			}
		}
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("git merge-tree reported a conflict, but no path: %q", fields)
	}
	var conflicts []Conflict
	for _, path := range slices.Sorted(maps.Keys(kinds)) {
		conflicts = append(conflicts, Conflict{path, cmp.Or(kinds[path], "content")})
	}
	return conflicts, nil
}

// conflictKind is "" for a message that only informs.
func conflictKind(messageType, message string) string {
	kind, ok := strings.CutPrefix(messageType, "CONFLICT")
	switch kind = strings.Trim(kind, " ()"); {
	case !ok:
		return ""
	case kind == "contents" && strings.HasPrefix(message, "CONFLICT (add/add)"):
		return "add/add"
	case kind == "contents":
		return "content"
	}
	return kind
}
