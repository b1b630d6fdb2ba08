package guard

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orch/orch/internal/atomicfile"
	"github.com/orch/orch/internal/git/refname"
)

// protection says which branches the hooks defend.
type protection struct {
	patterns []string // from guard.protect
	names    []string // or else the default branch and every run's target
}

func (p protection) covers(name string) bool {
	return slices.Contains(p.names, name) || fits(name, p.patterns...)
}

// protectionAt goes by the rules of a commit. If those are broken, it returns
// the defaults with the error.
func (g *guard) protectionAt(ctx context.Context, commit string) (protection, error) {
	r, broken := g.rulesAt(ctx, commit)
	if broken == nil && len(r.guard.Protect) > 0 {
		return protection{patterns: r.guard.Protect}, nil
	}
	names, err := g.targets()
	if name := g.defaultBranch.name(); name != "" && !slices.Contains(names, name) {
		names = slices.Insert(names, 0, name)
	}
	return protection{names: names}, errors.Join(broken, err)
}

// protection is what is in force. While the rules are broken, the branches that
// they last named stay protected.
func (g *guard) protection(ctx context.Context) protection {
	p, err := g.protectionAt(ctx, g.defaultBranch.tip)
	if err != nil {
		watched, _ := os.ReadFile(g.watchList())
		p.patterns = strings.Fields(strings.ReplaceAll(string(watched), "*", "**"))
	}
	return p
}

// watchList is the file by which the hook scripts decide whether to start orch.
// It holds shell patterns that match at least every protected branch.
func (g *guard) watchList() string { return filepath.Join(g.repo.CommonDir, "orch", "protected") }

// writeWatchList lists the branches under each protection, and the default
// branch, whose moves change the rules.
func (g *guard) writeWatchList(protections ...protection) error {
	lines := []string{g.defaultBranch.name()}
	if g.defaultBranch.ref == "" {
		lines = []string{"*"}
	}
	for _, p := range protections {
		lines = append(lines, p.names...)
		for _, pattern := range p.patterns {
			lines = append(lines, shellPatterns(pattern)...)
		}
	}
	slices.Sort(lines)
	return writeFile(g.watchList(), []byte(strings.Join(slices.Compact(lines), "\n")+"\n"), 0o644)
}

// writeFile replaces a file whole, and makes its directory if need be.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), atomicfile.WriteExactly(path, content, mode))
}

// shellPatterns match whatever pattern matches, and may match more.
func shellPatterns(pattern string) []string {
	pattern = strings.Trim(strings.TrimPrefix(strings.ReplaceAll(pattern, `\`, "/"), "./"), "/")
	if i := strings.IndexFunc(pattern, func(c rune) bool { return c > '~' || strings.ContainsRune("*?[{", c) }); i >= 0 {
		return []string{pattern[:i] + "*"}
	}
	if pattern == "" || pattern == "." {
		return []string{"*"}
	}
	return []string{pattern, pattern + "/*"}
}

// trusted returns the tips of the protected branches that keep selects, less
// those that are themselves held to a scope.
func (g *guard) trusted(ctx context.Context, p protection, keep func(branch) bool) []string {
	r, err := g.rulesAt(ctx, g.defaultBranch.tip)
	var tips []string
	for _, b := range g.sortedBranches() {
		if !keep(b) || !p.covers(b.name()) {
			continue
		}
		if b.name() == g.defaultBranch.name() || len(p.patterns) > 0 || err == nil && g.assignByName(r, b.name()).scope == nil {
			tips = append(tips, b.tip)
		}
	}
	return tips
}

// trustedBy returns the tips whose history may enter a local branch unjudged.
func (g *guard) trustedBy(ctx context.Context, p protection, name string) []string {
	upstream := g.upstreamOf(g.local(name)).ref
	return g.trusted(ctx, p, func(b branch) bool {
		return b.name() != name && b.isLocal() || strings.HasPrefix(b.ref, refname.Remote("origin", "")) || b.ref == upstream
	})
}
