package tasklist

import (
	"slices"
	"strings"

	"github.com/orch/orch/internal/text"
)

const (
	oneID = `(?:(?i:tasks?)\s*#?)?` + idShape + `\b`
	// someIDs is as in "T001, T004-T006 and T009".
	someIDs = oneID + `(?:(?:\s*\([^()]*\))?(?:\s*(?:[-–—,、+&/~]|\.\.|\b(?:and|to|through)\b))+\s*` + oneID + `)*`
	waitsOn = `(?i:\b(?:depends?(?: on)?|depending on|dependen(?:t on|cy|cies)|deps?|blocked by|requires?|needs|after)|依赖于?|依存)[\s:：*_]*`
)

var (
	stated = text.Pattern(waitsOn + `(` + someIDs + `)(\s\pL+)?`)
	// related is a statement outside the tasks, as in "T002 depends on T001" and "Tests (T001) before T002".
	related  = text.Pattern(`(` + someIDs + `)(?:\s*\([^()]*\))?[\s:*)]*(?:(` + waitsOn + `)|(?i:blocks?|before|must (?:be )?\w+ before)\s+|(?:→|->)\s*)(?:[\pL ]{1,30}\()?(` + someIDs + `)`)
	idOrSpan = text.Pattern(`(` + idShape + `)\b(?:\s*(?:[-–—~]|\.\.|to|through)\s*(?:(?i:task)\s*)?(` + idShape + `)\b)?`)
	aside    = text.Pattern(`\([^()]*\)`)
)

// dependencies holds what the list says of the order of its tasks.
type dependencies struct {
	*warnings
	entries []*entry
	places  map[string][]int // in entries, by id
	after   map[*entry][]*entry
	count   int
}

func readDependencies(o *outline) *dependencies {
	d := &dependencies{warnings: o.warnings, entries: o.entries, places: map[string][]int{}, after: map[*entry][]*entry{}}
	for i, e := range o.entries {
		d.places[e.id] = append(d.places[e.id], i)
	}
	for i, e := range o.entries {
		for _, b := range append([]block{e.at}, e.body...) {
			if b.kind != code && !e.done && d.count <= maxDependencies {
				d.readStated(i, b)
			}
		}
	}
	for _, b := range o.rest {
		d.readRelated(b)
	}
	return d
}

// readStated reads a line of the task at place.
func (d *dependencies) readStated(place int, b block) {
	for _, found := range stated().FindAllStringSubmatch(strings.ReplaceAll(b.text, "`", ""), -1) {
		// "After 3 tries" and "requires 1.5 GB" name no task.
		certain := strings.Contains(found[1], "T") || strings.Contains(found[1], "task")
		if lead := strings.ToLower(found[0]); !certain && (found[2] != "" || !strings.HasPrefix(lead, "dep") && !strings.HasPrefix(lead, "blocked")) {
			continue
		}
		earlier, unknown := d.find(found[1], place)
		d.add(d.entries[place:place+1], earlier)
		if len(unknown) > 0 {
			d.warn(b.line, "this depends on %s, which is no task of the list", text.List(unknown, 3))
		}
	}
}

func (d *dependencies) readRelated(b block) {
	for words := b.text; d.count <= maxDependencies; {
		at := related().FindStringSubmatchIndex(words)
		if at == nil {
			return
		}
		left, right := words[at[2]:at[3]], words[at[6]:at[7]]
		if at[4] >= 0 {
			left, right = right, left
		}
		// Elsewhere than in a task, a bare number is most often that of a phase.
		if isTaskNumber(left) && isTaskNumber(right) && !strings.HasSuffix(strings.ToLower(words[:at[0]][max(0, at[0]-len("phase ")):]), "phase ") {
			earlier, _ := d.find(left, len(d.entries))
			later, _ := d.find(right, len(d.entries))
			d.add(later, earlier)
		}
		words = words[at[6]:]
	}
}

// find returns the tasks that ids name. Of several with one id, it takes the last up to the place from.
func (d *dependencies) find(ids string, from int) (found []*entry, unknown []string) {
	place := func(id string) int {
		if len(d.places[id]) == 0 {
			unknown = append(unknown, id)
			return -1
		}
		i, _ := slices.BinarySearch(d.places[id], from+1)
		return d.places[id][max(0, i-1)]
	}
	for _, span := range idOrSpan().FindAllStringSubmatch(aside().ReplaceAllString(ids, ""), -1) {
		first := place(span[1])
		last := first
		if span[2] != "" {
			last = max(first, place(span[2]))
		}
		if first >= 0 && len(found) <= maxDependencies {
			found = append(found, d.entries[first:last+1]...)
		}
	}
	return found, unknown
}

func (d *dependencies) add(later, earlier []*entry) {
	if d.count += len(later) * len(earlier); d.count > maxDependencies {
		return
	}
	for _, e := range later {
		d.after[e] = append(d.after[e], earlier...)
	}
}

// order sets what each task comes after, and moves a task up if an earlier one needs it.
func (d *dependencies) order(tasks map[*entry]*Task) (ordered []*Task) {
	placing, placed := map[*entry]bool{}, map[*entry]bool{}
	var place func(e *entry)
	place = func(e *entry) {
		placing[e] = true
		for _, needed := range d.needs(e) {
			if tasks[needed] == nil || needed == e {
				continue
			}
			if placing[needed] && !placed[needed] {
				d.warn(e.at.line, "tasks %s and %s each depend on the other, so %[1]s does not wait", tasks[e].ID, tasks[needed].ID)
				continue
			}
			if !placed[needed] {
				d.warn(needed.at.line, "task %s is moved up, since task %s depends on it", tasks[needed].ID, tasks[e].ID)
				place(needed)
			}
			tasks[e].After = append(tasks[e].After, tasks[needed].ID)
		}
		placed[e], ordered = true, append(ordered, tasks[e])
	}
	for _, e := range d.entries {
		if tasks[e] != nil && !placed[e] {
			place(e)
		}
	}
	return ordered
}

// needs lists what e or a task above it depends on, with the tasks under those.
func (d *dependencies) needs(e *entry) (needed []*entry) {
	seen := map[*entry]bool{}
	var above []*entry
	for at := e; at != nil; at = at.parent {
		seen[at], above = true, append(above, at)
	}
	var add func(entries []*entry)
	add = func(entries []*entry) {
		for _, other := range entries {
			if d.count++; !seen[other] && d.count <= maxDependencies {
				seen[other], needed = true, append(needed, other)
				add(other.children)
			}
		}
	}
	for _, at := range above {
		add(d.after[at])
	}
	return needed
}
