package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// ReadMode says what [Repo.ReadTree] does to the files.
type ReadMode string

const (
	// Afresh leaves the files alone, and forgets what the index knew of them.
	Afresh ReadMode = ""
	// IndexOnly leaves the files alone.
	IndexOnly ReadMode = "--reset -i"
	// Overwrite makes the files those of the tree.
	Overwrite ReadMode = "--reset -u"
	// Switch takes two trees, and goes from the first to the second. It fails
	// rather than lose an edit.
	Switch ReadMode = "-m -u"
	// SwitchIndex is Switch for the index alone.
	SwitchIndex ReadMode = "-m -i"
	// TrySwitch fails if Switch would, and changes nothing.
	TrySwitch ReadMode = "-m -u --dry-run"
)

// ReadTree reads a tree into the index. It leaves submodules as they are.
func (r *Repo) ReadTree(ctx context.Context, mode ReadMode, trees ...string) error {
	return r.command("read a tree", words("read-tree", "--no-recurse-submodules"), strings.Fields(string(mode)), trees).Run(ctx)
}

// WriteTree writes the index as a tree, and returns its id. A partial clone may lack its files.
func (r *Repo) WriteTree(ctx context.Context) (string, error) {
	return r.command("write a tree", words("write-tree", "--missing-ok")).Line(ctx)
}

// IndexUpdate is what [Repo.UpdateIndex] does to each path.
type IndexUpdate string

// The updates. Those with No in their name clear a flag that the others set.
const (
	AddFile           IndexUpdate = "--add --replace"
	RemoveEntry       IndexUpdate = "--force-remove"
	IDOnly            IndexUpdate = "--info-only" // enters the file's id, and stores no object
	SkipWorktree      IndexUpdate = "--skip-worktree"
	NoSkipWorktree    IndexUpdate = "--no-skip-worktree"
	AssumeUnchanged   IndexUpdate = "--assume-unchanged"
	NoAssumeUnchanged IndexUpdate = "--no-assume-unchanged"
)

// UpdateIndex updates the entries of the given paths.
func (r *Repo) UpdateIndex(ctx context.Context, update IndexUpdate, paths []string) error {
	return r.updateIndex(ctx, strings.Fields(string(update)+" --stdin"), paths)
}

// SetEntries puts entries into the index, in place of any that are in their way.
func (r *Repo) SetEntries(ctx context.Context, entries []Entry) error {
	return r.updateIndex(ctx, words("--index-info"), records(entries, ""))
}

func (r *Repo) updateIndex(ctx context.Context, flags, input []string) error {
	if len(input) == 0 {
		return nil
	}
	return r.command("update the index", words("update-index", "-z"), flags).feed(input, "\x00").Run(ctx)
}

// RefreshIndex notes the status of the files that are as the index has them.
func (r *Repo) RefreshIndex(ctx context.Context) error {
	return r.command("refresh the index", words("update-index", "-q", "--ignore-submodules", "--refresh")).Run(ctx)
}

// CheckOut writes files as the index has them. Without overwrite, it fails at one that exists.
func (r *Repo) CheckOut(ctx context.Context, overwrite bool, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return r.command("check out files", words("checkout-index", "--index", "-z"), when(overwrite, "--force"), words("--stdin")).feed(paths, "\x00").Run(ctx)
}

// AddAll stages the whole work tree, less what git ignores.
func (r *Repo) AddAll(ctx context.Context) error {
	return r.command("stage all files", words("add", "--all", "--sparse")).Run(ctx)
}

// StagedEntry is an entry of the index, with its flags.
type StagedEntry struct {
	Entry
	Unmerged, SkipWorktree, AssumeUnchanged bool
}

// Staged lists the index, or what it has under the given paths. An unmerged
// path has an entry for each side.
func (r *Repo) Staged(ctx context.Context, under ...string) ([]StagedEntry, error) {
	lines, err := r.command("list the index", words("ls-files", "--stage", "-v", "-z", "--"), under).Fields(ctx)
	entries := make([]StagedEntry, 0, len(lines))
	for _, line := range lines {
		header, path, _ := strings.Cut(line, "\t")
		f := strings.Fields(header) // tag, mode, id, stage
		if len(f) != 4 {
			return nil, fmt.Errorf("git ls-files printed %q", line)
		}
		mode, err := filemode.New(f[1])
		if err != nil {
			return nil, fmt.Errorf("git ls-files printed %q: %w", line, err)
		}
		entries = append(entries, StagedEntry{Entry{path, mode, f[2]}, f[3] != "0", strings.EqualFold(f[0], "S"), f[0] >= "a"})
	}
	return entries, err
}

// Attribute maps each of the paths that has the named attribute to its value,
// which may be "set" or "unset". With cached, only the index's attribute files count.
func (r *Repo) Attribute(ctx context.Context, name string, cached bool, paths ...string) (map[string]string, error) {
	fields, err := r.command("read attributes", words("check-attr", "--stdin", "-z"), when(cached, "--cached"), words(name)).feed(paths, "\x00").Fields(ctx)
	values := map[string]string{}
	for entry := range slices.Chunk(fields, 3) {
		if value := entry[len(entry)-1]; value != "unspecified" {
			values[entry[0]] = value
		}
	}
	return values, err
}
