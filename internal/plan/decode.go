package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/internal/text"
)

// key is a key of the plan, as a struct field's tags describe it.
type key struct {
	name, rule string
	folded     string
	index      []int
}

// keysOf lists the keys of a struct. A field hides an embedded one of its name.
func keysOf(t reflect.Type) []key {
	var keys []key
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			keys = append(keys, key{name, field.Tag.Get("is"), fold(name), field.Index})
		}
	}
	return keys
}

// decoder lays one file over what earlier files have set. Where a value is at
// fault it notes the problem and goes on.
type decoder struct {
	*loader
	*source
	config bool
	// loose skips unknown keys.
	loose bool
}

// Decode reads a YAML or JSON file over the struct that into points to, as
// generously and with the same errors as a plan.
func Decode(name string, data []byte, into any) error { return decodeFile(name, data, into, false) }

// DecodeLoosely is [Decode] for a model's answer, which may hold keys that nobody asked for.
func DecodeLoosely(name string, data []byte, into any) error {
	return decodeFile(name, data, into, true)
}

func decodeFile(name string, data []byte, into any, loose bool) error {
	s, err := parseSource(name, data)
	if err != nil {
		return err
	}
	l := newLoader(LoadOptions{})
	if s.root != nil {
		decoder{loader: l, source: s, loose: loose}.decode(s.root, reflect.ValueOf(into).Elem(), key{name: name})
	}
	return l.err()
}

func (d decoder) fail(n *yaml.Node, format string, args ...any) {
	d.add(d.source.at(n), format, args...)
}

// reject is fail for a fault that leaves v incomplete.
func (d decoder) reject(n *yaml.Node, v reflect.Value, format string, args ...any) {
	d.fail(n, format, args...)
	d.broken[v.Addr().Interface()] = true
}

func (d decoder) decode(n *yaml.Node, v reflect.Value, k key) {
	at := d.source.at(n)
	n = dealias(n)
	tagged := d.tagged(n)
	if isNull(n) && !tagged {
		return
	}
	d.places[v.Addr().Interface()] = at
	switch kind := v.Kind(); {
	case tagged:
		d.reject(n, v, "%s: YAML drops a leading ! and the word that it starts: put the whole value in quotes", k.name)
	case kind == reflect.Struct:
		d.decodeStruct(n, v, k)
	case kind == reflect.Map:
		d.decodeMap(n, v, k)
	case kind == reflect.Slice:
		d.decodeList(n, v, k)
	default:
		d.decodeScalar(n, v, k)
	}
}

func dealias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (d decoder) decodeStruct(n *yaml.Node, v reflect.Value, parent key) {
	if d.keys[v.Type()] == nil {
		d.keys[v.Type()] = keysOf(v.Type())
	}
	keys := d.keys[v.Type()]
	if n.Kind != yaml.MappingNode {
		d.reject(n, v, "%s: expected keys with values, as in `%s: ...`, but found %s", parent.name, keys[0].name, kindOf(n))
		return
	}
	for _, e := range d.entries(n, fold) {
		i := slices.IndexFunc(keys, func(k key) bool { return k.folded == e.identity })
		switch {
		case i >= 0 && d.config && planOnly(v.Type(), keys[i].name):
			d.fail(e.key, "%s belongs in a plan, not in a config file", keys[i].name)
		case i >= 0:
			d.decode(e.value, v.FieldByIndex(keys[i].index), keys[i])
		case !d.loose && !isExtension(e.key.Value):
			d.reject(e.key, v, "unknown key %s in %s: %s", quote(e.key.Value), parent.name, keyAdvice{e, v.Type()})
		}
	}
}

func planOnly(owner reflect.Type, name string) bool {
	return owner == reflect.TypeFor[document]() && (name == "goal" || name == "workers") ||
		owner == reflect.TypeFor[PullRequest]() && (name == "title" || name == "branch")
}

// isExtension reports whether a key is there for an editor, or to hold anchors.
func isExtension(name string) bool { return name == "$schema" || strings.HasPrefix(name, "x-") }

// decodeMap adds to the map: an entry that an earlier file made is built upon.
func (d decoder) decodeMap(n *yaml.Node, v reflect.Value, k key) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, "%s: expected names with values, as in `NAME: ...`, but found %s", k.name, kindOf(n))
		return
	}
	for _, e := range d.entries(n, func(name string) string { return name }) {
		name := e.key.Value
		if err := checkName(k, name); err != nil {
			d.fail(e.key, "%s: %v", k.name, err)
			continue
		}
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		value := reflect.New(v.Type().Elem())
		d.decode(e.value, value.Elem(), key{name: k.name + "." + text.Clip(name, 80)})
		switch entry := value.Interface().(type) {
		case *Agent:
			*entry = d.layAgent(e.key, *entry)
		case *Reviewer:
			if entry.Agent != "" && entry.Run != "" {
				d.fail(e.key, "reviewer %s has both agent and run: keep one", quote(name))
			}
		}
		v.SetMapIndex(reflect.ValueOf(name), value.Elem())
	}
}

func (d decoder) decodeList(n *yaml.Node, v reflect.Value, k key) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = flatten(n)
	} else if n.Kind == yaml.ScalarNode && n.Value == "" && k.rule != "pattern" {
		items = nil
	}
	if v.Type() == reflect.TypeFor[[]draft]() {
		k.name = "a worker"
		if len(items) > maxWorkers {
			d.fail(items[maxWorkers], "the plan has %s workers, and may have %s at most: split it", text.Number(int64(len(items))), text.Number(maxWorkers))
			d.broken[&d.doc] = true
			return
		}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if isNull(dealias(item)) && !d.tagged(dealias(item)) {
			d.reject(item, v.Index(i), "%s: this entry is empty: remove it, or put it in quotes if it starts with # or is ~", k.name)
		}
		d.decode(item, v.Index(i), k)
	}
	if n.Kind == yaml.SequenceNode && k.name == "foreach" {
		d.listed[v.Addr().Interface()] = true
	}
}

// flatten splices in the lists that aliases name, as in [*shared, docs/].
func flatten(list *yaml.Node) []*yaml.Node {
	items := make([]*yaml.Node, 0, len(list.Content))
	for _, item := range list.Content {
		if item.Kind == yaml.AliasNode && item.Alias.Kind == yaml.SequenceNode {
			items = append(items, flatten(item.Alias)...)
		} else {
			items = append(items, item)
		}
	}
	return items
}

func (d decoder) decodeScalar(n *yaml.Node, v reflect.Value, k key) {
	value := n.Value
	switch {
	case isBareItem(n):
		value = itemMark
	case n.Kind == yaml.MappingNode && v.Kind() == reflect.String:
		d.reject(n, v, "%s: expected text, but YAML reads a colon or a leading { as keys with values: put the whole text in quotes", k.name)
		return
	case n.Kind != yaml.ScalarNode:
		d.reject(n, v, "%s: expected one value, but found %s; put text that starts with [ in quotes", k.name, kindOf(n))
		return
	}
	if err := d.setScalar(v, k, value, d.source.at(n)); err != nil {
		d.reject(n, v, "%s: %v", k.name, err)
	}
}

// isBareItem recognises {item} without quotes, which to YAML is a mapping.
func isBareItem(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[0].Value == "item" && isNull(n.Content[1])
}

func kindOf(n *yaml.Node) string {
	return cmp.Or(map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values"}[n.Kind], quote(n.Value))
}

// entry is one key of a mapping. Keys with the same identity are the same key.
type entry struct {
	identity   string
	key, value *yaml.Node
}

// entries lists a mapping's keys, then those that `<<` merges in and it lacks.
func (d decoder) entries(mapping *yaml.Node, identify func(string) string) []entry {
	var entries []entry
	var merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name := dealias(pair[0])
		identity := identify(name.Value)
		switch first := seen[identity]; {
		case name.Tag == "!!merge" && dealias(pair[1]).Kind == yaml.SequenceNode:
			merged = append(merged, dealias(pair[1]).Content...)
		case name.Tag == "!!merge":
			merged = append(merged, pair[1])
		case name.Kind != yaml.ScalarNode:
			d.fail(name, "expected a key, but found %s", kindOf(name))
		case first != nil:
			d.fail(name, "duplicate key %s: line %d has set it already; keep one", quote(name.Value), first.Line)
		default:
			seen[identity] = name
			entries = append(entries, entry{identity, name, pair[1]})
		}
	}
	for _, other := range merged {
		if dealias(other).Kind != yaml.MappingNode {
			d.fail(other, "<< merges keys with values, but this is %s", kindOf(dealias(other)))
			continue
		}
		for _, e := range d.entries(dealias(other), identify) {
			if seen[e.identity] == nil {
				seen[e.identity], entries = e.key, append(entries, e)
			}
		}
	}
	return entries
}
