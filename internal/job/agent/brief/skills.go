package brief

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/job"
)

type skill struct{ name, path, text string }

func (b *Brief) gatherSkills() {
	if b.job.Kind != job.Work {
		return
	}
	for _, name := range b.job.Worker.RequiredSkills {
		if s, ok := b.findSkill(name); ok {
			b.skills = append(b.skills, s)
		} else {
			b.warnf("skill %q is not in .orch/skills/, .claude/skills/ or .agents/skills/, so the brief lacks it", name)
		}
	}
}

// findSkill prefers the user's checkout, where skills are often untracked.
func (b *Brief) findSkill(name string) (skill, bool) {
	for _, root := range []string{b.root, b.dir} {
		if root == "" || !filepath.IsLocal(name) {
			continue
		}
		for _, dir := range []string{".orch", ".claude", ".agents"} {
			for _, file := range []string{filepath.Join(name, "SKILL.md"), name + ".md"} {
				path := filepath.Join(root, dir, "skills", file)
				if data, err := os.ReadFile(path); err == nil {
					return skill{name, path, withoutFrontMatter(string(data))}, true
				}
			}
		}
	}
	return skill{}, false
}

func withoutFrontMatter(text string) string {
	if rest, ok := strings.CutPrefix(text, "---\n"); ok {
		if _, body, ok := strings.Cut(rest, "\n---\n"); ok {
			return body
		}
	}
	return text
}
