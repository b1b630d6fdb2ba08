package forge

import (
	"strings"
	"testing"
)

func TestTheTemplateIsTheOneThatGitHubOffers(t *testing.T) {
	for files, want := range map[string]string{
		"README.md src/pull_request_template.md pull_request_template_old.md":                   "",
		"docs/pull_request_template.md PULL_REQUEST_TEMPLATE .github/pull-request-template.txt": ".github/pull-request-template.txt",
		"docs/pull_request_template.md PULL_REQUEST_TEMPLATE":                                   "PULL_REQUEST_TEMPLATE",
		".github/PULL_REQUEST_TEMPLATE/a.md docs/pull_request_template.md":                      "docs/pull_request_template.md",
		"PULL_REQUEST_TEMPLATE/a.md PULL_REQUEST_TEMPLATE/logo.png":                             "PULL_REQUEST_TEMPLATE/a.md",
		"docs/pull_request_template/a.md docs/pull_request_template/b.md":                       "",
		"docs/pull_request_template/a.md docs/pull_request_template/default.md":                 "docs/pull_request_template/default.md",
	} {
		if got := defaultTemplate(findTemplates(strings.Fields(files))); got != want {
			t.Errorf("of %s it is %q, want %q", files, got, want)
		}
	}
}

func TestABodyGoesUnderTheHeadingsThatAskForIt(t *testing.T) {
	body := Body{What: "WHAT", Why: "WHY", Checked: "CHECKED"}
	for template, want := range map[string]string{
		"":                                   "WHAT WHY CHECKED",
		"- [ ] Tested":                       "WHAT WHY CHECKED - [ ] Tested",
		"# Why\n# What\n# Tests":             "# Why WHY # What WHAT # Tests CHECKED",
		"# Type of change\n# Description\nx": "# Type of change # Description WHAT WHY CHECKED x",
		"Testing\n---\nx\n\n**Motivation:**": "WHAT Testing --- CHECKED x **Motivation:** WHY",
		"<!--\n# What\n-->\n```\n# Why\n```": "WHAT WHY CHECKED <!-- # What --> ``` # Why ```",
	} {
		filled := body.fill(template)
		bare := ownBlock().ReplaceAllStringFunc(filled, func(block string) string {
			return block[strings.Index(block, "\n"):strings.LastIndex(block, "\n")]
		})
		if got := strings.Join(strings.Fields(bare), " "); got != want {
			t.Errorf("%q is filled as %q, want %q", template, got, want)
		}
		if again := (Body{What: "NEW", Checked: strings.Repeat("long\n", 20_000)}).renew(filled); body.renew(again) != filled || len(again) > 17_000 {
			t.Errorf("renewing %q gives %d bytes, and then %q", filled, len(again), body.renew(again))
		}
	}
}
