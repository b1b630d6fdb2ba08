package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Conflict is what git says of a path that it could not merge.
type Conflict struct {
	// Kind is git's word for it, or "".
	Kind string
	// Base, Ours and Theirs are the ids of the path's versions, or "" where it has none.
	Base, Ours, Theirs string
}

// MergeTrees merges two commits in the object store. If they conflict, the tree
// has markers, and conflicts has an entry for each such path.
func (r *Repo) MergeTrees(ctx context.Context, ours, theirs string) (tree string, conflicts map[string]Conflict, err error) {
	fields, err := r.command("merge", words("merge-tree", "--write-tree", "-z", ours, theirs)).Fields(ctx)
	// Exit 1 means a conflict only if a tree comes with it.
	if len(fields) == 0 || len(fields[0]) != len(ours) {
		return "", nil, cmp.Or(err, errors.New("git merge-tree printed no tree"))
	}
	if Exited(err, 1) {
		conflicts, err = parseConflicts(fields[1:])
	}
	return fields[0], conflicts, err
}

// StartMerge merges a commit into the work tree, and leaves the conflicts and the
// commit to a person. It reports whether there was anything to merge.
func (r *Repo) StartMerge(ctx context.Context, commit string) (bool, error) {
	err := r.command("merge", words("merge", "--quiet", "--no-ff", "--no-commit", commit)).Run(ctx)
	_, notMerging := r.Resolve(ctx, "MERGE_HEAD")
	return notMerging == nil, unlessNo(err)
}

// parseConflicts reads what follows the tree in the output of merge-tree -z:
// index entries, an empty field, and then messages with their paths.
func parseConflicts(fields []string) (map[string]Conflict, error) {
	conflicts := map[string]Conflict{}
	for ; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
		about, path, _ := strings.Cut(fields[0], "\t")
		_, about, _ = strings.Cut(about, " ") // the mode
		conflict := conflicts[path]
		switch id, stage, _ := strings.Cut(about, " "); stage {
		case "1":
			conflict.Base = id
		case "2":
			conflict.Ours = id
		case "3":
			conflict.Theirs = id
		}
		conflicts[path] = conflict
	}
	for fields = fields[min(1, len(fields)):]; len(fields) > 0; {
		count, _ := strconv.Atoi(fields[0])
		if count < 1 || len(fields) < count+3 {
			break // advice in prose follows a submodule's conflict
		}
		paths, kind := fields[1:1+count], conflictKind(fields[1+count], fields[2+count])
		fields = fields[count+3:]
		if kind == "" {
			continue
		}
		// Some conflicts of directories leave no entry in the index.
		if !slices.ContainsFunc(paths, func(path string) bool { _, ok := conflicts[path]; return ok }) {
			conflicts[paths[0]] = Conflict{}
		}
		for _, path := range paths {
			if known, ok := conflicts[path]; ok && known.Kind == "" {
				known.Kind = kind
				conflicts[path] = known
			}
		}
	}
	if len(conflicts) == 0 {
		return nil, fmt.Errorf("git merge-tree reported a conflict, but no path: %q", fields)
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
