package e2e_test

import (
	"fmt"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// BenchmarkPeakMemory is what `make memory` runs. The figure is orch's alone:
// its notify command reads it from the kernel as the run ends.
func BenchmarkPeakMemory(b *testing.B) {
	const plan = `
notify: grep VmHWM /proc/$PPID/status >~/peak
budgets: {max_file_size: %s}
workers:
  - id: big
    run: %s
    allowed_artifacts: out
`
	for _, c := range []struct {
		name, maxFileSize, run string
		exit                   int
	}{
		{"small run", "100MB", "echo >out", 0},
		{"prints 2 GB in lines", "100MB", "yes 'a line of output' | head -c 2G; echo >out", 0},
		{"prints 2 GB in one line and fails", "100MB", "head -c 2G /dev/zero; exit 1", 1},
		{"writes a 1 GB file that is refused", "100MB", "yes | head -c 1G >out", 1},
		{"writes a 1 GB file that lands", "2GB", "yes | head -c 1G >out", 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			var peak float64
			for b.Loop() {
				p := newProject(b, orchtest.Files{"orch.yaml": fmt.Sprintf(plan, c.maxFileSize, c.run)})
				p.Env = append(p.Env, "API_TOKEN=a-secret-that-is-masked-in-all-output")
				p.Orch(c.exit, "phase", "run")
				var kilobytes float64
				_, err := fmt.Sscanf(p.sign("peak"), "VmHWM: %f kB", &kilobytes)
				p.must(err)
				peak = max(peak, kilobytes*1024/1e6)
			}
			if b.ReportMetric(peak, "peak-MB"); peak >= 100 {
				b.Errorf("orch took %.0f MB, want under 100", peak)
			}
		})
	}
}
