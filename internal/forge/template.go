package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

// Template is a pull request template.
type Template struct{ Filename, Body string }

// GitHub looks in these directories, in this order, for one template and for a directory of them.
var (
	templateDirs = []string{".github", ".", "docs"}
	templateName = text.Pattern(`(?i)^pull[_-]request[_-]template(\.|$)`)
	frontMatter  = text.Pattern(`(?s)\A---\r?\n\w+:.*?\n---\r?\n`)
)

// template returns the text that a new pull request starts from, or "": that of the commit
// which it is based on, or else the host's, from the default branch or the owner's defaults.
func (f *Forge) template(ctx context.Context, host Host, commit string) (string, error) {
	files, err := f.repo.Files(ctx, commit)
	if err != nil {
		return "", err
	}
	if found := findTemplates(files); len(found) > 0 {
		return f.readTemplate(ctx, commit, defaultTemplate(found))
	}
	hosted, err := host.Templates(ctx)
	names := text.Each(hosted, func(t Template) string { return t.Filename })
	if i := slices.Index(names, defaultTemplate(names)); i >= 0 {
		return frontMatter().ReplaceAllString(hosted[i].Body, ""), nil
	}
	return "", err
}

func (f *Forge) readTemplate(ctx context.Context, commit, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	objects := f.repo.Objects()
	blob, err := objects.Read(ctx, commit+":"+name)
	return frontMatter().ReplaceAllString(strings.TrimPrefix(blob.Data, "\uFEFF"), ""), errors.Join(err, objects.Close())
}

// findTemplates returns the templates among files, the one that GitHub prefers first.
func findTemplates(files []string) (found []string) {
	for _, inDirectory := range []bool{false, true} {
		for _, dir := range templateDirs {
			for _, file := range files {
				named := file
				if inDirectory {
					named = path.Dir(file)
				}
				if strings.EqualFold(path.Dir(named), dir) && templateName().MatchString(path.Base(named)) && (!inDirectory || path.Ext(file) == ".md") {
					found = append(found, file)
				}
			}
		}
	}
	return found
}

// defaultTemplate returns the name of the template that applies unasked, or "". Of several
// in a directory, a person chooses one, so none does unless it is called the default.
func defaultTemplate(names []string) string {
	for _, name := range names {
		if base := path.Base(name); len(names) == 1 || templateName().MatchString(base) || strings.EqualFold(base, "default.md") {
			return name
		}
	}
	return ""
}

const templatesQuery = `query Templates($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { pullRequestTemplates { filename body } }
}`

func (g *github) Templates(ctx context.Context) ([]Template, error) {
	var found struct {
		Data struct {
			Repository struct{ PullRequestTemplates []Template }
		}
	}
	owner, name, _ := strings.Cut(g.base, "/")
	if err := g.call(ctx, http.MethodPost, "graphql", graphQL{templatesQuery, map[string]string{"owner": owner, "name": name}}, &found); err != nil {
		return nil, fmt.Errorf("read the pull request template of %s: %w", g.base, err)
	}
	return found.Data.Repository.PullRequestTemplates, nil
}
