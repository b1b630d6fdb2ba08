package plan

import "testing"

func TestEditLeavesOtherWorkersAsTheyWere(t *testing.T) {
	t.Parallel()
	const source = `
design: &design Keep it small.
workers:
  - &base
    id: a
    run: &run old
    allowed_artifacts: &paths [a, b]
  - {<<: *base, id: b}
  - {id: c, goal: *design, verification: *run, allowed_artifacts: [*paths, c]}
  - id: d
    foreach: [x]
    run: r
    allowed_artifacts: {item}
`
	before := mustLoad(t, source).Workers[1:]
	for name, edit := range map[string]func(*Editor){
		"changed key": func(e *Editor) { e.SetWorker("a", "", map[string]string{"run": "new", "allowed_artifacts": "z"}) },
		"new key":     func(e *Editor) { e.SetWorker("a", "", map[string]string{"verification": "new"}) },
		"removed":     func(e *Editor) { e.RemoveWorker("a") },
		"plan's key":  func(e *Editor) { e.Set(map[string]string{"design": "New."}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			editor, err := NewEditor("p.yaml", []byte(source))
			if err != nil {
				t.Fatal(err)
			}
			edit(editor)
			edited, err := editor.Bytes()
			if err != nil {
				t.Fatal(err)
			}
			after := mustLoad(t, string(edited)).Workers
			equal(t, string(edited), after[len(after)-len(before):], before)
		})
	}
}
