package forge

import (
	"strings"
	"testing"
)

func TestALongBodyIsCutBetweenLines(t *testing.T) {
	const row = "| größe | passed |\n"
	kept, notice, _ := strings.Cut(cut(strings.Repeat(row, 10_000), maxBody), "\n\n")
	if size := len(kept) + len(notice); size > 65536 || size < 65000 || strings.ReplaceAll(kept+"\n", row, "") != "" || !strings.Contains(notice, "left out") {
		t.Errorf("kept %d bytes that end in %q, and then %q", len(kept), kept[len(kept)-30:], notice)
	}
}
