package typed

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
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

// asObject returns nil for anything else, and for an object that gives one key two values.
func asObject(raw json.RawMessage) object {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	o := object{}
	for decoder.More() {
		var value json.RawMessage
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok || decoder.Decode(&value) != nil {
			return nil
		}
		if earlier, twice := o[fold(key)]; twice && !bytes.Equal(earlier, value) {
			return nil
		}
		o[fold(key)] = value
	}
	return o
}

// span is where in a text something was found.
type span struct{ start, end int }

// nextObject returns where, within a part of text, a brace is followed by a key, or -1.
func nextObject(text string, within span) int {
	for at := within.start; at < within.end; at++ {
		if text[at] == '{' && strings.HasPrefix(strings.TrimSpace(text[at+1:min(len(text), at+256)]), `"`) {
			return at
		}
	}
	return -1
}

// readObject reads the object that starts at start. A broken one is nil, and
// takes the rest of the line on which it breaks, so that no part stands in for it.
func readObject(text string, start int) (span, object) {
	var raw json.RawMessage
	err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&raw)
	if err == nil {
		return span{start, start + len(raw)}, asObject(raw)
	}
	end := len(text)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		end = start + max(1, int(syntax.Offset)-1)
		rest, _, _ := strings.Cut(text[end:], "\n")
		end += len(rest)
	}
	return span{start, end}, nil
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
	return slices.DeleteFunc(each(o.list(keys...), asText), func(text string) bool { return text == "" })
}

func (o object) flag(keys ...string) bool {
	return slices.Contains([]string{"true", "yes", "applied", "apply", "fixed"}, fold(o.text(keys...)))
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
