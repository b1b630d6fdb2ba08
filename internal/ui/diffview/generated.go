package diffview

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/text"
)

// foldGenerated folds the files that a tool wrote. The linguist-generated
// attribute decides either way; without it, the name or a header does.
func foldGenerated(ctx context.Context, repo *git.Repo, objects *git.Objects, d *Diff) error {
	attribute, err := generatedAttribute(ctx, repo, objects, d)
	for _, f := range d.Files {
		value, declared := attribute[f.Path]
		generated := value != "unset" && value != "false"
		if !declared {
			generated = generatedName(f.Path) || generatedHeader(f)
		}
		if generated && len(f.Hunks) > 0 {
			f.Folded = Generated
		}
	}
	return err
}

// declaresGenerated reports whether a directory above a changed file uses the attribute.
func declaresGenerated(ctx context.Context, objects *git.Objects, d *Diff) bool {
	seen := map[string]bool{}
	for _, f := range d.Files {
		for dir := path.Dir(f.Path); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			attributes, err := objects.Read(ctx, d.Base+":"+path.Join(dir, ".gitattributes"))
			if err == nil && strings.Contains(attributes.Data, "linguist-generated") {
				return true
			}
		}
	}
	return false
}

// generatedAttribute reads the base's attributes, so that a branch cannot fold
// its own files by declaring them. Before git 2.40, that takes an index.
func generatedAttribute(ctx context.Context, repo *git.Repo, objects *git.Objects, d *Diff) (values map[string]string, err error) {
	if !declaresGenerated(ctx, objects, d) {
		return nil, nil
	}
	paths := text.Each(d.Files, func(f *File) string { return f.Path })
	err = repo.OnTree(ctx, d.Base, func(base *git.Repo) error {
		values, err = base.Attribute(ctx, "linguist-generated", true, paths...)
		return err
	})
	return values, err
}

func generatedName(file string) bool {
	name := path.Base(file)
	switch name {
	case "go.sum", "go.work.sum", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "Package.resolved":
		return true
	}
	return slices.ContainsFunc([]string{".lock", ".min.js", ".min.css", ".js.map", ".css.map"}, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
}

// generatedHeader looks for the usual markers. In a file that existed before,
// only a marker that it had then counts.
func generatedHeader(f *File) bool {
	content := f.Old.content
	if f.Status == Added {
		content = f.New.content
	}
	lines := strings.SplitN(content, "\n", 6)
	return slices.ContainsFunc(lines[:min(len(lines), 5)], func(line string) bool {
		return strings.Contains(line, "@generated") ||
			strings.Contains(line, "DO NOT EDIT") && strings.Contains(strings.ToLower(line), "generated")
	})
}
