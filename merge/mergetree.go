package merge

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
)

// mergeTree runs git's merge in a scratch directory. Git takes attributes from
// its work tree, so that is given those of the tree named attributes.
func (r *Repo) mergeTree(ctx context.Context, ours, theirs git.Commit, attributes string, opts Options) (Result, error) {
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
	tree, conflicts, err := r.git.In(workTree).With(
		"GIT_DIR="+r.git.GitDir, "GIT_WORK_TREE="+workTree, "GIT_INDEX_FILE="+filepath.Join(scratch, "no-index"),
		"GIT_ATTR_SOURCE="+attributes, "GIT_ATTR_NOSYSTEM=1",
	).WithConfig(
		"core.attributesFile="+os.DevNull, "core.fsmonitor=false", "core.sparseCheckout=false", "diff.algorithm=histogram",
		"merge.conflictStyle=merge", "merge.default=text", "merge.directoryRenames=conflict",
		"merge.renameLimit=7000", "merge.renames=true", "merge.renormalize=false",
	).MergeTrees(ctx, ours.ID, theirs.ID)
	if err != nil && strings.Contains(err.Error(), "unrelated histories") {
		return Result{}, r.unrelated(ours.ID, theirs.ID)
	} else if err != nil {
		return Result{}, err
	}
	result := Result{Tree: tree}
	for _, path := range slices.Sorted(maps.Keys(conflicts)) {
		result.Conflicts = append(result.Conflicts, Conflict{path, cmp.Or(conflicts[path].Kind, "content")})
	}
	return r.settle(ctx, result, conflicts, ours.ID, opts)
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
	if !v.isRegular() {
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
