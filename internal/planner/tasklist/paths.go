package tasklist

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/orch/orch/internal/scope"
	"github.com/orch/orch/internal/text"
)

const (
	sourceTypes = `astro|bash|bats|c|cc|cjs|clj|cpp|cs|cshtml|css|dart|erb|erl|ex|exs|fs|go|graphql|h|hpp|hs|html|java|jl|js|jsx|kt|less|lua|mjs|mts|php|proto|ps1|py|r|razor|rb|rs|sass|scala|scss|sh|sol|sql|svelte|swift|tf|ts|tsx|vue|xaml|zig`
	otherTypes  = `adoc|bat|cfg|cmake|conf|csproj|csv|gemspec|gradle|ini|ipynb|json|jsonc|kts|lock|md|mdc|mdx|mk|nix|plist|png|prisma|properties|rst|sln|svg|toml|txt|xml|yaml|yml`
	writeVerbs  = `add|append|change|create|delete|document|edit|extend|fix|implement|modify|move|refactor|remove|rename|replace|rewrite|update|write`
)

var (
	sourceFile = text.Pattern(`[^./]\.(?:` + sourceTypes + `)$`)
	otherFile  = text.Pattern(`[^./]\.(?:` + otherTypes + `)$|(?:^|/)(?:(?:Docker|Container|Make|Gem|Rake|Proc|Just|just|Jenkins|Vagrant|Pod|Brew|Caddy|Pip)file(?:\.\w+)?|LICENSE|CODEOWNERS|go\.(?:mod|sum|work)|` +
		`\.(?:\w+ignore|\w+rc|env(?:\.\w+)*|git(?:attributes|modules|keep)|editorconfig|\w+-versions?))$`)
	anyExtension = text.Pattern(`[^.]\.[a-z][a-z0-9]{0,11}$`)
	// notPath fits options, addresses and code.
	notPath = text.Pattern(`^[-@#$~!]|://|[=|;"'?&%]|\(\)|^[\w.-]+\.(?:com|org|io|net|dev|in)/`)
	// library fits those that are named like files.
	library = text.Pattern(`(?i)^(?:node|next|nuxt|vue|react|express|three|d3|chart|nest|alpine|ethers|web3|pdf|highlight|day|moment|auth|nextauth)\.js$`)
	// word stops at the scripts that put no space between words.
	word        = text.Pattern(`(?:\{[^{}\s]*\}|<[\w-]+>|[\p{Latin}\p{Cyrillic}\p{Greek}\pM\w.@#$~!=?&%*/\\:+()\[\]…-])+`)
	place       = text.Pattern(`(?::L?\d[\d,L~-]*|::.*|#L\d.*)$`)
	placeholder = text.Pattern(`<[^<>/]+>|\{[\w-]+\}|\[(?i:timestamp|date|###[\w-]*)\]|\b(?:YYYY[-MDHS]*|X{3,}|x{3,}|N{3,})`)
	unescaped   = strings.NewReplacer("](", "] (", "\\`", " ", `\_`, "_")
	ellipsis    = strings.NewReplacer("/.../", "/**/", "/…/", "/**/", `\`, "/")
	// reference ends the prose before a file that is only to be read.
	reference = text.Pattern(`(?i)(?:\b(?:per|see|read|parse|scan|exclud(?:e|es|ing)|ignor(?:e|es|ing)|cf|like|follows?|following|mirrors?|mirroring|match(?:es|ing)?|against|references?|according to|based on|similar to|same as|as in|refer to|` +
		`(?:defined|described|documented|specified|listed|used|shown|pattern|patterns) (?:in|from|of)|not (?:touch|modify|change|edit))|参考|参照|根据)[\s:.(*_]*(?:the\s+)?(?:existing\s+)?$`)
	// specification fits the documents that a task list is made from.
	specification = text.Pattern(`^(?:(?:plan|spec|research|data-model|quickstart|design|requirements|tasks|proposal|constitution|\.progress)\.md|contracts/.*\.md)$`)
	writesNext    = text.Pattern(`(?i)\b(?:` + writeVerbs + `)\s+(?:the\s+)?$`)
	// pointsAt ends the prose before a path that says where a task's work goes.
	pointsAt    = text.Pattern(`(?i)(?:^|\b(?:` + writeVerbs + `|in|into|to|at|under|files?|directory)|[:\p{Han}\p{Hiragana}])[\s*_(]*(?:the\s+)?(?:root\s+)?$`)
	createsNext = text.Pattern(`(?i)\b(?:create|add|new|write)\s+(?:an?\s+|the\s+)?$`)
	listsNext   = text.Pattern(`^[\s,、]*(?:and|or)?\s*$`)
	home        = text.Pattern(`(?:/(?:Users|home|mnt|root|workspaces?)|~|\b[A-Z]:)/[^\s"'` + "`" + `;|&)]*`)
)

// Checkout is where a list is imported.
type Checkout struct {
	Root    string
	Tracked []string
}

// reader reads the fields of tasks. It knows the paths that exist, and those that the list says will.
type reader struct {
	*warnings
	root   string
	exists map[string]bool     // tracked files and their directories
	named  map[string][]string // those and the list's, by their last name
	paths  int                 // how many the patterns so far stand for
}

func newReader(c Checkout, blocks []block, w *warnings) *reader {
	r := &reader{warnings: w, root: c.Root, exists: map[string]bool{}, named: map[string][]string{}}
	for _, file := range c.Tracked {
		for ; file != "." && !r.exists[file]; file = path.Dir(file) {
			r.exists[file], r.named[path.Base(file)] = true, append(r.named[path.Base(file)], file)
		}
	}
	seen := map[string]bool{}
	for _, b := range blocks {
		if b.kind == code {
			continue
		}
		for _, m := range r.mentions(b) {
			if file, ok := r.relative(m.path); ok && !r.exists[file] && !seen[file] && !strings.Contains(file, "*") {
				seen[file], r.named[path.Base(file)] = true, append(r.named[path.Base(file)], file)
			}
		}
	}
	return r
}

// tidy takes from a word the punctuation and the line numbers around a path.
func tidy(name string) string {
	const maxMarks = 8 // on either side
	for range maxMarks {
		before := name
		name = strings.TrimRight(strings.TrimLeft(name, ":"), ".:!?…")
		if upright := strings.TrimSuffix(name, "_"); anyExtension().MatchString(upright) {
			name = upright
		}
		for _, pair := range []string{"()", "[]"} {
			opened, closed := strings.Count(name, pair[:1]), strings.Count(name, pair[1:])
			if opened > closed || strings.HasSuffix(name, pair[1:]) && strings.HasPrefix(name, pair[:1]) {
				name = strings.TrimPrefix(name, pair[:1])
			} else if closed > opened {
				name = strings.TrimSuffix(name, pair[1:])
			}
		}
		if inner := strings.Trim(name, "*"); len(name)-len(inner) == 4 && strings.IndexAny(inner, "/.") != 0 && !strings.HasSuffix(inner, "/") {
			name = inner
		}
		if name == before {
			break
		}
	}
	return strings.TrimPrefix(placeholder().ReplaceAllString(ellipsis.Replace(place().ReplaceAllString(name, "")), "*"), "./")
}

// isPath reports whether a word of a sentence can only be a path. inCode says that it stood in backticks.
func (r *reader) isPath(name string, inCode bool) bool {
	clean := strings.Trim(name, "/")
	switch {
	case clean == "" || strings.Count(name, "(") != strings.Count(name, ")"):
		return false
	case r.exists[clean] && strings.ContainsAny(name, "/."):
		return inCode || name[0] != '/' || strings.Contains(clean, "/")
	case strings.ContainsFunc(name, unicode.IsSpace) || strings.Contains(path.Base(name), "(") && !strings.HasSuffix(name, "/"):
		return false
	case notPath().MatchString(name), library().MatchString(name) && (!inCode || name != strings.ToLower(name)):
		return false
	case sourceFile().MatchString(name) || otherFile().MatchString(name):
		return !strings.HasPrefix(name, "*.")
	case !strings.Contains(name, "/"):
		return strings.Contains(name, ".") && len(r.named[name]) > 0
	}
	top, _, _ := strings.Cut(name, "/")
	return strings.HasSuffix(name, "/") && top != "" || anyExtension().MatchString(name) && !strings.Contains(strings.TrimLeft(top, "."), ".") ||
		r.exists[top] && (inCode || strings.Count(name, "/") > 1) || home().MatchString(name)
}

// mention is a path in a sentence.
type mention struct {
	path   string
	line   int
	inCode bool
	// The words before it say that it is only referred to, that it is the place of the work, or that it is new.
	read, pointed, created bool
}

// isPlace reports whether the path is where the work goes. The name of a
// document or a setting may as well be what the work is about.
func (m mention) isPlace(inTitle bool) bool {
	return m.pointed || (inTitle || m.inCode) && (strings.Contains(m.path, "/") || sourceFile().MatchString(m.path))
}

func (r *reader) mentions(b block) (found []mention) {
	const reach = 40 // of the words that say what a path is for
	lead := ""
	add := func(name string, inCode bool) {
		if len(name) > scope.MaxLength {
			return
		}
		if name = tidy(name); !r.isPath(name, inCode) {
			lead += name
			return
		}
		lead = lead[max(0, len(lead)-reach):]
		read := reference().MatchString(lead) || specification().MatchString(name) && !r.exists[path.Dir(name)] && !writesNext().MatchString(lead) ||
			len(found) > 0 && found[len(found)-1].read && listsNext().MatchString(lead)
		m := mention{path: name, line: b.line, inCode: inCode, read: read, created: createsNext().MatchString(lead)}
		m.pointed = m.created || pointsAt().MatchString(lead)
		found, lead = append(found, m), ""
	}
	prose, code := spans(b.text)
	for i, words := range prose {
		words, end := unescaped.Replace(words), 0
		for _, at := range word().FindAllStringIndex(words, -1) {
			lead, end = lead[max(0, len(lead)-reach):]+words[end:at[0]], at[1]
			add(words[at[0]:at[1]], false)
		}
		if lead += words[end:]; i < len(code) {
			add(code[i], true)
		}
	}
	return found
}

// relative finds the path in the checkout that name stands for, which may be
// in a checkout on the machine of the list's author.
func (r *reader) relative(name string) (_ string, ok bool) {
	if rest, ok := strings.CutPrefix(name+"/", r.root+"/"); ok {
		return strings.TrimSuffix(rest, "/"), true
	}
	if at := home().FindStringIndex(name); at == nil || at[0] > 0 {
		top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
		return strings.TrimPrefix(name, "/"), !strings.HasPrefix(name, "/") || r.exists[top]
	}
	names := strings.Split(name, "/")
	for i := 2; i < len(names); i++ {
		if strings.HasPrefix(names[i], ".") && i < 4 && !r.exists[names[i]] {
			break // a program's own directory
		}
		if rest := strings.Join(names[i:], "/"); i > 3 && r.exists[strings.TrimSuffix(rest, "/")] {
			return rest, true
		}
	}
	start := 0 // after the checkout's name, which a directory above or in it may have too
	for i, each := range names {
		if each == path.Base(r.root) && (start == 0 || !r.exists[names[start]]) {
			start = i + 1
		}
	}
	if start > 0 {
		return strings.Join(names[start:], "/"), true
	}
	if i := slices.IndexFunc(names, func(top string) bool { return r.exists[top] }); i > 3 {
		return strings.Join(names[i:], "/"), true
	}
	return name, false
}

// locate returns the patterns for a path that may be given by its last names only.
func (r *reader) locate(name string, created bool) []string {
	const maxPlaces = 3
	clean := strings.TrimSuffix(name, "/")
	top, _, nested := strings.Cut(clean, "/")
	if r.exists[top] || strings.ContainsAny(top, "*{") {
		return []string{name}
	}
	var places []string
	end := "/" + clean
	for _, file := range r.named[path.Base(clean)] {
		if !strings.HasSuffix(strings.TrimSuffix(file, "/"), end) {
			continue
		}
		if places = append(places, strings.TrimSuffix(file, "/")+name[len(clean):]); len(places) > maxPlaces {
			return []string{"**/" + name}
		}
	}
	switch {
	case len(places) > 0 && (sourceFile().MatchString(name) || !created):
		return places
	case sourceFile().MatchString(name) && !nested:
		return []string{"**/" + name}
	}
	return append([]string{name}, places...) // a project may have one at its root too
}

// pattern returns name as a scope has it, or "" with a warning.
func (r *reader) pattern(line int, name string) string {
	inside, ok := r.relative(name)
	if !ok {
		r.warn(line, "%q is outside the repository, so no worker may write it", name)
		return ""
	} else if inside == "" {
		return ""
	}
	if r.paths > maxPaths {
		return ""
	}
	compiled, err := scope.Compile(inside)
	if err != nil {
		r.warn(line, "no worker may write this: %v", err)
		return ""
	}
	paths, bytes := compiled.Size()
	r.paths += max(paths, bytes/bytesPerPath)
	if dir := strings.TrimSuffix(name, inside); len(dir) > 1 {
		r.warnOnce(line, "paths under %s are read as paths in this repository", dir)
	}
	return inside
}

// pathsIn returns the patterns for what the sentences of a task say to write.
// The first is its title. There are none if the others name paths only in passing.
func (r *reader) pathsIn(blocks []block) (patterns []string) {
	var bare []mention
	sure := false
	for i, b := range blocks {
		for _, m := range r.mentions(b) {
			_, inside := r.relative(m.path)
			if m.read || !inside && !home().MatchString(m.path) || strings.HasPrefix(m.path, "../") {
				continue // the last two are a route and an import
			}
			sure = sure || m.isPlace(i == 0)
			if !strings.Contains(m.path, "/") && !r.exists[m.path] {
				bare = append(bare, m)
			} else if name := r.pattern(b.line, m.path); name != "" {
				patterns = append(patterns, r.locate(name, m.created)...)
			}
		}
	}
	if !sure {
		return nil
	}
	return text.Distinct(patterns, r.placeBare(bare, patterns))
}

// placeBare returns the patterns for files that are given by name alone, unless
// the task's other patterns say where they are, as in "Create a.go in pkg/".
func (r *reader) placeBare(bare []mention, others []string) (patterns []string) {
	placed := map[string]bool{}
	for _, pattern := range others {
		placed[path.Base(pattern)] = true
	}
	inDirectory := slices.ContainsFunc(others, func(pattern string) bool { return strings.HasSuffix(pattern, "/") })
	for _, m := range bare {
		places := r.locate(m.path, m.created)
		isNew := m.created || !r.exists[places[0]]
		if !placed[m.path] && (!inDirectory || !isNew || !sourceFile().MatchString(m.path)) && r.pattern(m.line, m.path) != "" {
			patterns = append(patterns, places...)
		}
	}
	return patterns
}
