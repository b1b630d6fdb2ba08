package typed

import (
	"encoding/json"
	"errors"
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// object is a JSON object whose keys have been folded.
type object map[string]json.RawMessage

// fold drops letter case and separators, so that filesTouched is files_touched.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

func asObject(raw json.RawMessage) object {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || fields == nil {
		return nil
	}
	o := make(object, len(fields))
	for key, value := range fields {
		o[fold(key)] = value
	}
	return o
}

// span is where in a text something was found.
type span struct{ start, end int }

// objects yields the outermost JSON objects of a text, whatever surrounds them.
// The parts of a broken object are not yielded in its place.
func objects(text string) iter.Seq2[span, object] {
	return func(yield func(span, object) bool) {
		broken := false
		for at := nextObject(text, 0); at >= 0; at = nextObject(text, at) {
			var raw json.RawMessage
			err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&raw)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				at, broken = at+max(1, int(syntax.Offset)-1), true
				continue
			}
			if err != nil {
				return
			}
			isPart := broken && endsInside(text[:at])
			if !isPart && !yield(span{at, at + len(raw)}, asObject(raw)) {
				return
			}
			at += len(raw)
		}
	}
}

// nextObject returns where a brace is next followed by a key, or -1.
func nextObject(text string, from int) int {
	for {
		next := strings.IndexByte(text[from:], '{')
		if next < 0 {
			return -1
		}
		if from += next + 1; strings.HasPrefix(strings.TrimSpace(text[from:min(len(text), from+256)]), `"`) {
			return from - 1
		}
	}
}

// endsInside reports whether text ends where JSON expects a value.
func endsInside(text string) bool {
	text = strings.TrimRight(text, " \t\r\n")
	return strings.HasSuffix(text, ",") || strings.HasSuffix(text, "[") || strings.HasSuffix(text, `":`)
}

// get returns the value of the first of keys that has one.
func (o object) get(keys ...string) json.RawMessage {
	for _, key := range keys {
		if raw := o[key]; len(raw) > 0 && string(raw) != "null" && string(raw) != `""` {
			return raw
		}
	}
	return nil
}

func (o object) text(keys ...string) string { return asText(o.get(keys...)) }

func asText(raw json.RawMessage) string {
	var s string
	if len(raw) == 0 || json.Unmarshal(raw, &s) == nil {
		return strings.TrimSpace(s)
	}
	return string(raw)
}

// list reads one value as a list of one.
func (o object) list(keys ...string) []json.RawMessage {
	raw := o.get(keys...)
	var items []json.RawMessage
	if raw == nil || json.Unmarshal(raw, &items) == nil {
		return items
	}
	return []json.RawMessage{raw}
}

func (o object) texts(keys ...string) []string {
	var texts []string
	for _, item := range o.list(keys...) {
		if text := asText(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (o object) flag(keys ...string) bool {
	switch fold(o.text(keys...)) {
	case "true", "yes", "applied", "apply", "fixed":
		return true
	}
	return false
}

// confidence reads a fraction or a percentage. A word is no number, and gives none.
func (o object) confidence() *float64 {
	text, percent := strings.CutSuffix(o.text("confidence"), "%")
	value, err := strconv.ParseFloat(text, 64)
	if percent || value > 1 {
		value /= 100
	}
	if err == nil && value >= 0 && value <= 1 {
		return &value
	}
	return nil
}
