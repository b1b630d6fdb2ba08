package task

import "testing"

func TestAnIssueLosesOnlyWhatItsPageHides(t *testing.T) {
	for body, want := range map[string]string{
		"a<!-- b -->c\n\n<!--\n```\nd\n```\n-->\ne\n<!-- f": "ac\n\n\ne\n",
		"It fails on `<!--`, and stops.":                    "It fails on `<!--`, and stops.",
		"- Given:\n  ```\n  <!-- a\n  ```\n<!-- b -->\nc":   "- Given:\n  ```\n  <!-- a\n  ```\n\nc",
	} {
		if got := withoutComments(body); got != want {
			t.Errorf("%q became %q, not %q", body, got, want)
		}
	}
}
