package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/orch/orch/archetypes"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/text"
)

// setScalar reads text as a value of v's type, under the key's rule.
func (l *loader) setScalar(v reflect.Value, k key, text string, at Position) (err error) {
	if strings.ContainsRune(text, 0) {
		return errors.New("holds a NUL character: remove it")
	}
	if err := checkArgument(k, text); err != nil {
		return err
	}
	if v.Kind() == reflect.String {
		text, err = l.applyRule(k, text, at)
		v.SetString(text)
		return err
	}
	text = strings.TrimSpace(text)
	switch target := v.Addr().Interface().(type) {
	case *bool:
		*target, err = parseBool(text)
	case *Duration:
		err = target.UnmarshalText([]byte(text))
	case *Size:
		*target, err = parseSize(text)
	case *int:
		*target, err = parseWhole(text)
	case *float64:
		if k.rule == "ratio" {
			*target, err = parseRatio(text)
		} else {
			*target, err = parseNumber(strings.TrimPrefix(text, "$"))
		}
	}
	if err == nil && k.rule == "positive" && v.Int() <= 0 {
		err = fmt.Errorf("must be more than zero, not %s", quote(text))
	}
	return err
}

// applyRule checks a text and returns it in its usual spelling.
func (l *loader) applyRule(k key, text string, at Position) (string, error) {
	if known := choices[k.rule]; known != nil {
		return Choose(text, known)
	}
	switch k.rule {
	case "id":
		return text, checkID(text)
	case "pattern":
		return text, l.patterns.add(text, l.opts.Root)
	case "context":
		return text, checkRelative(text)
	case "file":
		return cleanFile(text)
	case "branch":
		return text, checkBranch(text)
	case "prefix":
		text = strings.TrimRight(text, "/")
		return text, errors.Join(checkFilled(text), checkBranch(text))
	case "command", "branches", "path":
		return text, checkFilled(text)
	case "candidate":
		if !isCount(text) {
			text, err := l.applyRule(key{name: k.name, rule: "agent"}, text, at)
			return text, cmp.Or(err, checkFilled(text))
		}
	case "agent", "merger", "picker", "review", "final":
		text = spellName(k.rule, text)
		l.references = append(l.references, reference{k, text, at})
	}
	return text, nil
}

// choices lists the values of each enumeration, by its rule.
var choices = map[string][]string{
	"archetype":      names(archetypes.All()...),
	"sandbox":        names(SandboxAuto, SandboxRequired, SandboxOff),
	"on_failure":     names(FailureDegrade, FailureBlock, FailureRetry),
	"policy":         names(PolicyConflictMatrix, PolicyConsensus, PolicyAdjudication),
	"history":        names(HistoryMerge, HistoryLinear),
	"settle":         names(SettleAuto, SettleOff),
	"on_overlap":     names(OverlapWarn, OverlapSerialize, OverlapError),
	"land":           names(LandLocal, LandPR),
	"mode":           {ModeNone, ModeDelegated, ModeSwarm},
	"adapter":        {AdapterGeneric, AdapterCodex, AdapterClaude},
	"worker_adapter": {Auto, AdapterGeneric, AdapterCodex, AdapterClaude},
	"gate":           {defaultGate},
}

func names[T ~string](values ...T) []string {
	return text.Each(values, func(value T) string { return string(value) })
}

// Choose returns the known value that text spells, whatever its letter case and
// its separators. The error suggests one.
func Choose(text string, known []string) (string, error) {
	// A YAML 1.1 tool that rewrites a plan turns `off` into `false`.
	if on, err := parseBool(text); err == nil && !on && slices.Contains(known, "off") {
		return "off", nil
	}
	for _, value := range known {
		if fold(value) == fold(text) {
			return value, nil
		}
	}
	return text, fmt.Errorf("unknown value %s: %s", quote(text), suggestion{text, known})
}

const maxIDLength = 100

// checkID holds an id to what is safe in a ref, a file name and a command line.
func checkID(id string) error {
	if strings.EqualFold(id, "integration") {
		return fmt.Errorf("%s is the name of the run's merged branch: choose another", quote(id))
	}
	return checkFileName(id)
}

func checkFileName(id string) error {
	switch lower := strings.ToLower(id); {
	case id == "":
		return errors.New("is empty: write a name")
	case len(id) > maxIDLength:
		return fmt.Errorf("%s is longer than %d bytes: shorten it", quote(id), maxIDLength)
	case strings.ContainsFunc(id, func(r rune) bool { return !isIDCharacter(r) }),
		id[0] == '.', id[0] == '-', strings.Contains(id, ".."), strings.HasSuffix(id, "."), strings.HasSuffix(lower, ".lock"):
		return fmt.Errorf("%s cannot name a branch and a file: use letters, digits, - and _, as in %s", quote(id), quote(Slug(id)))
	}
	return nil
}

func isIDCharacter(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || r == '-' || r == '_' || r == '.'
}

// Slug turns any text into a short name that is safe as part of an id or a path.
func Slug(text string) string {
	const maxLength = 48
	words := strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '-' || !isIDCharacter(r) })
	slug := strings.Join(words, "-")
	if len(slug) > maxLength {
		slug = strings.TrimRight(strings.ToValidUTF8(slug[:maxLength], ""), "-")
	}
	return cmp.Or(slug, "item")
}

// checkName checks a key of one of the maps whose keys the user chooses.
func checkName(k key, name string) error {
	if k.rule == "env" {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%s cannot name a variable: write `NAME: value`", quote(name))
		}
		return nil
	}
	if slices.Contains([]string{Auto, HumanReview, noReview, Controller}, fold(name)) {
		return fmt.Errorf("%s has a meaning of its own: choose another name", quote(name))
	}
	return checkFileName(name)
}

func checkFilled(text string) error {
	if isBlank(text) {
		return errors.New("is empty: fill it in, or remove it")
	}
	return nil
}

func checkBranch(name string) error {
	if name != "" && !refname.Valid(refname.Branch(name)) {
		return fmt.Errorf("%s is not a branch name that git accepts: see `git help check-ref-format`", quote(name))
	}
	return nil
}

func checkRelative(file string) error {
	file = strings.ReplaceAll(file, `\`, "/")
	if strings.HasPrefix(file, "~/") || slices.Contains(strings.Split(file, "/"), "..") {
		return fmt.Errorf("%s leaves the repository: write it relative to the repository's root", quote(file))
	}
	return checkFilled(file)
}

// cleanFile returns the path of one file as git would write it.
func cleanFile(file string) (string, error) {
	if err := checkRelative(file); err != nil {
		return file, err
	}
	slashed := strings.ReplaceAll(file, `\`, "/")
	clean := strings.TrimPrefix(path.Clean("/"+slashed), "/")
	parts := strings.Split(strings.ToLower(clean), "/")
	switch {
	case clean == "" || strings.HasSuffix(slashed, "/") || strings.ContainsAny(clean, "*?"):
		return file, fmt.Errorf("%s is not one file: name it in full, as in docs/merge-report.md", quote(file))
	case slices.Contains(parts, ".git") || parts[0] == ".orch":
		return file, fmt.Errorf("%s is among git's or orch's own files: choose another path", quote(file))
	}
	return clean, nil
}
