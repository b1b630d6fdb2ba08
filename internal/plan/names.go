package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/content"
	"github.com/orch/orch/internal/text"
)

// noReview, as the whole of a review list, turns reviews off.
const noReview = "none"

func builtinAgents() []string { return []string{"codex", "claude", "gemini"} }

func builtinReviews() []string {
	return []string{"spec", "quality", "integration-test", "code", "security", "document"}
}

// reference is a use of an agent's or a reviewer's name. It is checked last,
// since any of the files may define the name.
type reference struct {
	key  key
	name string
	at   Position
}

// spellName gives orch's own names their usual spelling, and leaves the rest.
func spellName(rule, name string) string {
	own := []string{Auto, Controller, HumanReview}
	if rule == "review" || rule == "final" {
		own = append(builtinReviews(), HumanReview, noReview, IndependentReviewer)
		if on, err := parseBool(name); err == nil && !on {
			return noReview
		}
	}
	if i := slices.IndexFunc(own, func(known string) bool { return fold(known) == fold(name) }); i >= 0 {
		return own[i]
	}
	return name
}

func (l *loader) agentNames() []string {
	return union(append(builtinAgents(), Auto), slices.Sorted(maps.Keys(l.doc.Agents)))
}

func (l *loader) checkReferences() {
	reviews := union(builtinReviews(), slices.Sorted(maps.Keys(l.doc.Reviewers)), []string{noReview})
	known := map[string][]string{
		"agent":  l.agentNames(),
		"merger": union([]string{Controller}, l.agentNames()),
		"picker": union([]string{HumanReview}, l.agentNames()),
		"review": union(reviews, []string{HumanReview}),
		"final":  union(reviews, []string{IndependentReviewer}, l.agentNames()),
	}
	valid := map[[2]string]bool{} // by rule and name
	for rule, names := range known {
		for _, name := range names {
			valid[[2]string{rule, name}] = true
		}
	}
	for _, r := range l.references {
		switch rule := r.key.rule; {
		case valid[[2]string{rule, r.name}], r.name == "" && (rule == "agent" || rule == "merger"):
		case rule == "agent" || rule == "merger" || rule == "picker":
			l.add(r.at, "unknown agent %s: %s (other agents are defined under `agents`)", quote(r.name), suggestion{r.name, known[rule]})
		case l.hasRole(r.name):
			valid[[2]string{rule, r.name}] = true
		case r.name == HumanReview:
			l.add(r.at, "a person cannot be the final reviewer: use `review: human`, or run with --no-land and then `orch land`")
		default:
			l.add(r.at, "unknown reviewer %s: %s (other reviewers are defined under `reviewers`)", quote(r.name), suggestion{r.name, known[rule]})
		}
	}
	for name, at := range l.agentPlaces {
		if a := l.doc.Agents[name]; a.Command == "" && a.ACP == "" && !slices.Contains(builtinAgents(), name) {
			l.add(at, "agent %s needs a command or acp, or the name of a built-in: %s", quote(name), suggestion{name, builtinAgents()})
		}
	}
}

func (l *loader) hasRole(name string) bool {
	_, err := content.Read(l.opts.Root, "roles/"+name+".md")
	return err == nil && checkFileName(name) == nil
}

// layAgent lays one file's settings for an agent over those of earlier files.
func (d decoder) layAgent(name *yaml.Node, over Agent) Agent {
	d.agentPlaces[name.Value] = d.source.at(name)
	if over.Command != "" && over.ACP != "" {
		d.fail(name, "agent %s has both command and acp: keep one", quote(name.Value))
	}
	a := d.doc.Agents[name.Value]
	a.Model = cmp.Or(over.Model, a.Model)
	if over.Args != nil {
		a.Args = over.Args
	}
	if strings.TrimSpace(over.Command+over.ACP) != "" {
		a.Command, a.ACP = over.Command, over.ACP
	}
	if a.Env == nil {
		a.Env = over.Env
	}
	maps.Copy(a.Env, over.Env)
	return a
}

// union is [text.Distinct], but never nil: a nil list would mean "not set".
func union(lists ...[]string) []string {
	joined := text.Distinct(lists...)
	neverNil(&joined)
	return joined
}
