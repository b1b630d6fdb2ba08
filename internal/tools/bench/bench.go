package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench runs programs as a user with a home of their own. After the first
// failure it runs nothing more, and err says why.
type bench struct {
	ctx                    context.Context
	orch, dir              string
	files, workers, rounds int

	large *project
	race  *largeRace
	err   error
}

// timing is what one run of a program cost, with its children.
type timing struct {
	wall, cpu time.Duration
	memory    int64 // bytes at the peak of the largest process
}

func (b *bench) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bench) write(path, content string) {
	b.fail(os.MkdirAll(filepath.Dir(path), 0o755))
	b.fail(os.WriteFile(path, []byte(content), 0o644))
}

func (b *bench) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(b.dir, "home"), "TMPDIR=" + b.dir, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Bench", "GIT_AUTHOR_EMAIL=bench@example.com", "GIT_COMMITTER_NAME=Bench", "GIT_COMMITTER_EMAIL=bench@example.com",
	}
}

// exec runs a program, which must succeed.
func (b *bench) exec(dir string, env []string, stdin io.Reader, args ...string) (string, timing) {
	if b.err != nil {
		return "", timing{}
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(b.environment(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.fail(fmt.Errorf("%.80s: %w\n%s%s", strings.Join(args, " "), err, stdout.String(), stderr.String()))
		return "", timing{}
	}
	t := timing{wall: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if t.memory = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS == "linux" {
		t.memory *= 1024
	}
	return strings.TrimSpace(stdout.String()), t
}

// side is one way to do some work.
type side struct {
	name string
	run  func() timing
}

// alternate runs the sides in turn, so that a busy spell slows them all, and
// returns the median timing of each, with its highest peak of memory.
func (b *bench) alternate(rounds int, sides ...side) []timing {
	all := make([][]timing, len(sides))
	for range rounds {
		for i, s := range sides {
			all[i] = append(all[i], s.run())
		}
	}
	medians := make([]timing, len(sides))
	for i, timings := range all {
		slices.SortFunc(timings, func(x, y timing) int { return cmp.Compare(x.wall, y.wall) })
		medians[i] = timings[rounds/2]
		medians[i].memory = slices.MaxFunc(timings, func(x, y timing) int { return cmp.Compare(x.memory, y.memory) }).memory
		if b.err == nil {
			log.Printf("%-32s %9s (%s to %s), CPU %s", sides[i].name, duration(medians[i].wall),
				duration(timings[0].wall), duration(timings[rounds-1].wall), duration(medians[i].cpu))
		}
	}
	return medians
}

func duration(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < 10*time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func (b *bench) describeMachine() string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(name)
		}
	}
	system, _ := b.exec(b.dir, nil, nil, "uname", "-sr")
	git, _ := b.exec(b.dir, nil, nil, "git", "--version")
	return fmt.Sprintf("Measured on %d cores (%s), %s, %s, %s.", runtime.NumCPU(), processor, system, git, runtime.Version())
}
