package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/orch/orch/internal/git"
)

// mergeChild is [Repo.mergeDisjoint] for a commit whose parent is the merge base.
func (r *Repo) mergeChild(ctx context.Context, onto, commit git.Commit) (string, error) {
	base, err := r.objects.Commit(ctx, commit.Parents[0])
	if err != nil {
		return "", err
	}
	return r.mergeDisjoint(ctx, base.Tree, onto.Tree, commit.Tree)
}

// mergeDisjoint merges two trees that change different paths of base, which takes
// no process. It returns "" if git has to decide: where both sides change a path
// that is not a directory in all three trees, or together leave a directory empty.
//
// No rename, attribute or driver can matter otherwise. Git carries a change along
// with a rename only from a file or directory that one side removed and the other
// changed, and runs a driver only for a file that both changed.
func (r *Repo) mergeDisjoint(ctx context.Context, base, ours, theirs string) (string, error) {
	var sides [3]map[string]version
	for i, id := range []string{base, ours, theirs} {
		t, err := r.readTree(ctx, id)
		if err != nil {
			return "", err
		}
		sides[i] = make(map[string]version, len(t.entries))
		for _, e := range t.entries {
			sides[i][e.name] = e.version
		}
		if len(sides[i]) < len(t.entries) { // a name occurs twice
			return "", nil
		}
	}
	names := maps.Clone(sides[0])
	maps.Copy(names, sides[1])
	maps.Copy(names, sides[2])
	var merged []git.Entry
	for _, name := range slices.Sorted(maps.Keys(names)) {
		was, our, their := sides[0][name], sides[1][name], sides[2][name]
		switch {
		case their == was:
			merged = append(merged, our.at(name))
		case our == was:
			merged = append(merged, their.at(name))
		case was.mode != filemode.Dir || our.mode != filemode.Dir || their.mode != filemode.Dir:
			return "", nil
		default:
			id, err := r.mergeDisjoint(ctx, was.id(), our.id(), their.id())
			if id == "" {
				return "", err
			}
			merged = append(merged, git.Entry{Path: name, Mode: filemode.Dir, ID: id})
		}
	}
	merged = slices.DeleteFunc(merged, func(e git.Entry) bool { return e.Mode == filemode.Empty })
	if len(merged) == 0 {
		return "", nil
	}
	return r.treeWriter.WriteEntries(ctx, merged)
}
