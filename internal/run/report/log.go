package report

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/run/schedule"
	"github.com/orch/orch/internal/run/store"
	"github.com/orch/orch/internal/text"
)

// Log writes the output of a worker's jobs, of all its candidates', or of the run's own jobs of the
// kind "validate" or "review". With follow it goes on until no more can come.
func Log(ctx context.Context, w io.Writer, run *store.Run, name string, follow bool) error {
	t, group := run.Task(name), run.Group(name)
	if t == nil && group == nil && name != string(job.Validate) && name != string(job.Review) {
		return run.NoSuchWorker(name)
	}
	printer := logPrinter{out: w, run: run, shown: map[job.ID]int64{}, selects: func(j *schedule.Job) bool {
		if group != nil {
			worker := run.Task(j.Worker)
			return j.Group == name || worker != nil && worker.Group == group
		}
		return j.Worker == name || t == nil && j.Worker == "" && string(j.Kind) == name
	}}
	if !follow {
		return printer.catchUp()
	}
	var printErr error
	err := run.Follow(ctx, nil, func() bool {
		printErr = printer.catchUp()
		working := t == nil || t.Status == schedule.TaskPlanned || t.Status == schedule.TaskRunning
		return printErr != nil || !working || run.Status != schedule.StatusRunning
	}, run.LogDir())
	return cmp.Or(err, printErr, printer.catchUp())
}

type logPrinter struct {
	out     io.Writer
	run     *store.Run
	selects func(*schedule.Job) bool
	shown   map[job.ID]int64 // bytes, for each job whose heading is out
}

func (p logPrinter) catchUp() error {
	for _, j := range p.run.Jobs {
		if !p.selects(j) {
			continue
		}
		if _, started := p.shown[j.ID]; !started {
			heading := Activity(j.JobStarted)
			if j.Attempt > 0 && j.Kind != job.Work {
				heading = fmt.Sprintf("attempt %d, %s", j.Attempt, heading)
			}
			if t := p.run.Task(j.Worker); t != nil && t.Group != nil {
				heading = t.ID + ", " + heading
			}
			fmt.Fprintln(p.out, text.ScreenOf(p.out).Paint(text.Faint, "── "+heading))
			p.shown[j.ID] = 0
		}
		// `orch clean` removes logs, and a job may not have made its own yet.
		if err := p.printRest(j.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (p logPrinter) printRest(id job.ID) error {
	file, err := os.Open(p.run.LogPath(id))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(p.shown[id], io.SeekStart); err != nil {
		return err
	}
	in, out := bufio.NewReaderSize(file, 1<<20), bufio.NewWriter(p.out)
	for {
		line, readErr := in.ReadSlice('\n')
		p.shown[id] += int64(len(line))
		if _, err := out.WriteString(text.Block(string(line))); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return out.Flush()
		} else if readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}
