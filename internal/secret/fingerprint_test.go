package secret

import "testing"

func TestFingerprint(t *testing.T) {
	s := Secret{Value: "swordfïsh", Source: "DB_PASS"}
	for content, want := range map[string]bool{
		"swordfïsh": true, "swordfïsh and more": true, "\xff\x00swordswordfïsh": true,
		"": false, "swordfïs": false, "wsordfïsh": false,
	} {
		if got, found := s.Fingerprint().Find(content); found != want || found && got != s {
			t.Errorf("in %q: got %v, %v", content, got, found)
		}
	}
}
