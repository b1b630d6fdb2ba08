package brief_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/agent/brief"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/test/orchtest"
)

func TestMain(m *testing.M) { orchtest.Main(m) }

type packet struct {
	ArtifactsRead []string `json:"artifacts_read"`
	Warnings      []string
	Context       struct {
		Files map[string]struct {
			Content, Language string
			RelevantSections  []string
		}
		Review struct{ Diff string }
	}
}

func work(goal string, context ...string) job.Job {
	return job.Job{Kind: job.Work, Worker: plan.Worker{ID: "w", Archetype: archetypes.Builder, Goal: goal, Context: context}}
}

func briefFor[T any](t *testing.T, repo *orchtest.Repo, j job.Job) (p T, prompt string) {
	t.Helper()
	b, err := brief.New(t.Context(), repo.Dir, repo.Dir, j, brief.Withheld{})
	if err != nil {
		t.Fatal(err)
	}
	data, err := b.Packet(plan.AdapterGeneric)
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err == nil {
		prompt, err = b.Prompt()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, prompt
}

func TestChoiceOfFiles(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, orchtest.Files{
		".gitignore": ".env\nlocal.go\n", ".env": "SECRET", "logo.png": "\x89PNG\x00", "docs/a.md": "A", "docs/b.md": "B",
		"api/a.go": "a", "api/b.go": "b", "api/c.go": "c", "api/local.go": "SECRET", "api/notes.txt": "n",
		"api/rate.go": "r", "api/rate_test.go": "t", "api/types.go": "y", "app/[id]/page.tsx": "p",
	})
	if err := os.Symlink(".env", filepath.Join(repo.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	six := []string{"api/a.go", "api/b.go", "api/c.go", "api/notes.txt", "docs/a.md", "docs/b.md"}
	for _, test := range []struct {
		job      job.Job
		want     []string
		warnings int
	}{
		{work("Nothing in particular."), nil, 0},
		{work("Fix `api/rate.go`.", "app/[id]/page.tsx"), []string{"app/[id]/page.tsx", "api/rate.go", "api/rate_test.go", "api/types.go", "api/a.go"}, 0},
		{work("Fix api/rate.go", six...), six, 0},
		{work("", "docs/"), []string{"docs/a.md", "docs/b.md"}, 0},
		{work("See .env and api/local.go", ".env", "logo.png", "link", "../home/.gitconfig", "gone.go"), nil, 5},
	} {
		p, prompt := briefFor[packet](t, repo, test.job)
		if !slices.Equal(p.ArtifactsRead, test.want) || len(p.Warnings) != test.warnings || strings.Contains(prompt, "SECRET") {
			t.Errorf("%+v: got %q with warnings %q, want %q", test.job.Worker.Context, p.ArtifactsRead, p.Warnings, test.want)
		}
	}
}

func TestLargeFileIsCutAtSectionBorders(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&source, "func Handle%d() {\n\tfirst()\n\n\tsecond()\n}\n\n", i)
	}
	repo := orchtest.NewRepo(t, orchtest.Files{"big.go": source.String(), "list.txt": "1\n2\n3\n4\n5\n", "min.js": strings.Repeat("x", 1<<20)})

	p, prompt := briefFor[packet](t, repo, work("Speed up Handle4000", "big.go", "list.txt:2-3", "list.txt:5-99", "min.js"))

	big := p.Context.Files["big.go"]
	if !strings.Contains(big.Content, "}\n\n[... cut: lines ") || !strings.Contains(big.Content, "-24000 ...]\nfunc Handle4000() {\n\tfirst()\n\n\tsecond()\n}\n") {
		t.Errorf("sections %q, ending in:\n%s", big.RelevantSections, big.Content[len(big.Content)-300:])
	}
	if list := p.Context.Files["list.txt"]; list.Content != "[... cut: lines 1-1 ...]\n2\n3\n[... cut: lines 4-4 ...]\n5\n" || !slices.Equal(list.RelevantSections, []string{"2-3", "5-5"}) {
		t.Errorf("got %+v", list)
	}
	if len(prompt) > 80<<10 || big.Language != "go" {
		t.Errorf("the prompt has %d bytes; the language is %q", len(prompt), big.Language)
	}
}

func TestFilesPastTheBudgetAreOnlyNamed(t *testing.T) {
	t.Parallel()
	files, names := orchtest.Files{}, []string{"huge.txt"}
	for i := range 200 {
		names = append(names, fmt.Sprintf("f%d.txt", i))
		files[names[i+1]] = strings.Repeat("a line of text\n", 300)
	}
	repo := orchtest.NewRepo(t, files)
	repo.Write(orchtest.Files{"huge.txt": strings.Repeat("a\n", plan.MaxContextFile/2+1)})

	p, prompt := briefFor[struct{ Warnings []string }](t, repo, work("Read", names...))

	if len(prompt) > 80<<10 || !strings.Contains(prompt, "### f0.txt") || !strings.Contains(prompt, "`f199.txt`") || !strings.Contains(prompt, "`huge.txt`") {
		t.Errorf("the prompt has %d bytes, and ends in:\n%s", len(prompt), prompt[len(prompt)-3000:])
	}
	if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "huge.txt is larger than 8 MiB") {
		t.Errorf("warnings: %q", p.Warnings)
	}
}

func TestPacketIsTheContractsTemplatePlusContext(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, nil)
	var want map[string]json.RawMessage
	template, _ := content.Read("", "templates/worker-run-packet.json")
	if err := json.Unmarshal(template, &want); err != nil {
		t.Fatal(err)
	}
	want["context"] = nil

	got, _ := briefFor[map[string]json.RawMessage](t, repo, work("Go"))

	if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		t.Errorf("keys: %q", slices.Sorted(maps.Keys(got)))
	}
	for key, value := range got {
		if strings.Contains(string(value), "null") {
			t.Errorf("%s holds null: %s", key, value)
		}
	}
}

func TestOneHugeFileDoesNotCrowdOutTheDiff(t *testing.T) {
	t.Parallel()
	repo := orchtest.NewRepo(t, nil)
	base := repo.Git("rev-parse", "HEAD")
	commit := repo.Commit("Change", orchtest.Files{"a.lock": strings.Repeat("dependency\n", 100_000), "z.md": "```\nthe point\n"})

	p, prompt := briefFor[packet](t, repo, job.Job{Kind: job.Review, Subject: job.Change{Base: base, Commit: commit}, Briefing: job.Briefing{Role: "code"}})

	if diff := p.Context.Review.Diff; len(diff) > 100<<10 || !strings.Contains(diff, "more lines of this diff") || !strings.Contains(diff, "+the point") {
		t.Errorf("a diff of %d bytes, ending in:\n%s", len(diff), diff[len(diff)-300:])
	}
	if !strings.Contains(prompt, "````diff\n") {
		t.Error("the diff could close its own fence")
	}
}
