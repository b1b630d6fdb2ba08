package remote

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/job/gate"
	"github.com/orch/orch/internal/proc"
	"github.com/orch/orch/internal/text"
)

const (
	// firstLogPause and lastLogPause bound how far `orch log` is behind a job on another machine.
	firstLogPause, lastLogPause = 10 * time.Second, 5 * time.Minute
	// maxLogPart is how much of a log one receipt holds.
	maxLogPart = 8 << 20
)

// ErrRefused means that the git remote answers, and does not take a job's result.
// Doing the job again would not help.
var ErrRefused = errors.New("the git remote refuses the result")

// delivery is one machine's work on one job.
type delivery struct {
	*Machine
	gitRemote *gitRemote
	ticket    Ticket
	tell      func(Progress)
	told      <-chan struct{}

	orderID string
	job     job.Job
	ref     string // of its receipts
	log     logBuffer
	read    map[string]bool // the told refs that have been read

	posting  sync.Mutex
	previous string
	withheld bool // some of the job's commits were not sent
}

func (d *delivery) run(ctx context.Context) (string, error) {
	lasting := context.WithoutCancel(ctx)
	remotePrefix := remoteRefs(d.ticket.Name())
	messages, err := d.fetch(lasting)
	if err != nil {
		return "", err
	}
	var obsolete []git.RefUpdate
	defer func() {
		fetched, _ := d.repo.Refs(lasting, d.localRefs()) // at worst they stay
		d.updateRefs(lasting, append(obsolete, deletions("", fetched)...)...)
	}()

	d.orderID = messages[orderRef]
	if d.orderID == "" {
		return "", fmt.Errorf("%s has no %s: either the run is over, or this machine needs --git with the repository that remote.git names", withoutCredentials(d.gitRemote.remote), remotePrefix+orderRef)
	}
	o, err := readMessage[order](lasting, d.objects, d.ticket, d.orderID)
	if err != nil {
		return "", err
	}
	earlier, err := d.earlierResult(lasting, messages)
	if err != nil {
		return "", err
	}
	if earlier != "" {
		return earlier, nil
	}
	for _, name := range o.Withheld {
		if _, set := os.LookupEnv(name); !set {
			return "", fmt.Errorf("env.%s looks like a secret, so its value stays on the machine that started the run: set it for `orch-temporal worker` on each machine", name)
		}
	}
	d.job, d.ref = o.Job, remotePrefix+receiptRef+hex.EncodeToString(random(4))
	obsolete = append(obsolete, git.RefUpdate{Ref: latestRef, New: d.job.Start})
	// An earlier delivery may have been told these, and the run counts on that.
	told, err := d.readTold(lasting, messages)
	if err != nil {
		return "", err
	}
	d.job.Briefing.Messages = append(d.job.Briefing.Messages, told...)
	if d.job.Secrets, err = gate.CopiedSecrets(lasting, d.repo, &d.job.Plan); err != nil {
		return "", err
	}

	id, err := d.postFinal(ctx, d.perform(ctx))
	if err != nil {
		return "", fmt.Errorf("%w\nWhatever the job wrote is in %s of %s", err, d.job.SaveRef(), d.repo.Dir())
	}
	if !d.withheld {
		obsolete = append(obsolete, git.RefUpdate{Ref: d.job.SaveRef()})
	}
	if d.job.Branch != "" {
		obsolete = append(obsolete, git.RefUpdate{Ref: refname.Branch(d.job.Branch)})
	}
	carried, _ := d.repo.Refs(ctx, d.job.CarriedRefs()+"*") // at worst they stay
	obsolete = append(obsolete, deletions("", carried)...)
	return id, nil
}

// localRefs is the prefix of this clone's copies of the job's refs.
func (d *delivery) localRefs() string { return refname.Transit + d.ticket.Name() + "/" }

// fetch returns the job's refs on the git remote.
func (d *delivery) fetch(ctx context.Context) (map[string]string, error) {
	return d.gitRemote.fetch(ctx, remoteRefs(d.ticket.Name()), d.localRefs())
}

// earlierResult returns the receipt of the earlier delivery that got furthest,
// if one got as far as a result.
func (d *delivery) earlierResult(ctx context.Context, messages map[string]string) (best string, err error) {
	furthest := 0
	for _, name := range slices.Sorted(maps.Keys(messages)) {
		for id := messages[name]; id != "" && strings.HasPrefix(name, receiptRef); {
			r, err := readMessage[receipt](ctx, d.objects, d.ticket, id)
			if err != nil {
				return "", err
			}
			if r.stage() > furthest {
				best, furthest = id, r.stage()
			}
			id = r.Previous
		}
	}
	return best, nil
}

// stage ranks receipts by how far their job got.
func (r receipt) stage() int {
	switch {
	case r.Result == nil:
		return 0
	case r.Result.Outcome == job.Interrupted:
		return 1
	case !r.Final:
		return 2
	}
	return 3
}

// perform runs the job, and returns its last receipt.
func (d *delivery) perform(ctx context.Context) receipt {
	started := time.Now()
	d.opts.Log.Info("started", "job", d.ticket.Name())
	d.tell(Progress{Machine: d.opts.Name})

	running, stop := context.WithCancel(ctx)
	var meanwhile sync.WaitGroup
	meanwhile.Go(func() {
		for proc.Sleep(running, logPause(time.Since(started))) == nil {
			if !d.log.empty() {
				d.postMeanwhile(running, receipt{})
			}
		}
	})
	inbox := make(chan job.Message)
	meanwhile.Go(func() { d.listen(running, inbox) })
	result, err := d.execute(ctx, d.job, job.Output{
		Inbox:      inbox,
		Delivered:  func(id job.MessageID) { d.tell(Progress{Delivered: id}) },
		Conversing: job.Discard.Conversing, // nobody can attach to it here
		Log:        &d.log,
		Report:     func(r job.Report) { d.tell(Progress{Report: &r}) },
		Committed:  func(work job.Result) { d.postMeanwhile(ctx, receipt{Result: &work}) },
	})
	stop()
	meanwhile.Wait()

	last := receipt{Result: &result, Final: true}
	if err != nil {
		result.Outcome, last.Error = job.Interrupted, err.Error()
	}
	d.opts.Log.Info(string(result.Outcome), "job", d.ticket.Name(), "after", text.Duration(time.Since(started)))
	return last
}

// logPause is how long a job of some age waits to push its log. It grows, since
// a forge limits pushes: GitHub asks for at most six a minute to a repository.
func logPause(age time.Duration) time.Duration { return min(max(2*age, firstLogPause), lastLogPause) }

// postMeanwhile posts a receipt that the job can go on without.
func (d *delivery) postMeanwhile(ctx context.Context, r receipt) {
	id, err := d.addReceipt(context.WithoutCancel(ctx), r)
	if err == nil {
		err = d.push(ctx)
	}
	if err == nil {
		d.tell(Progress{Receipt: id})
	} else if ctx.Err() == nil {
		d.opts.Log.Warn("could not send progress", "job", d.ticket.Name(), "error", err)
	}
}

// postFinal keeps trying an unreachable git remote for some minutes, since the
// alternative is to do the job again.
func (d *delivery) postFinal(ctx context.Context, r receipt) (string, error) {
	lasting := context.WithoutCancel(ctx)
	id, err := d.addReceipt(lasting, r)
	if err != nil {
		return "", err
	}
	answers := false
	for deadline := time.Now().Add(2 * time.Minute); ; answers = d.gitRemote.ping(lasting) == nil {
		err := d.push(lasting)
		switch _, failed := errors.AsType[*git.Error](err); {
		case failed && answers:
			return id, fmt.Errorf("%w: %w", ErrRefused, err)
		case !failed || ctx.Err() != nil || time.Now().After(deadline):
			return id, err
		}
	}
}

// addReceipt completes r and adds it to the delivery's receipts.
func (d *delivery) addReceipt(ctx context.Context, r receipt) (id string, err error) {
	d.posting.Lock()
	defer d.posting.Unlock()
	r.Machine, r.Previous, r.Log = d.opts.Name, d.previous, d.log.take()
	commit := ""
	if r.Result != nil { // until then, not all of the job's secrets are known
		r.Saved, err = d.repo.Resolve(ctx, d.job.SaveRef())
		if err != nil && !errors.Is(err, git.ErrNotFound) {
			return "", err
		}
		if err := d.withhold(ctx, &r); err != nil {
			return "", err
		}
		commit = r.Result.Commit
	}
	if id, err = writeMessage(ctx, d.repo, d.ticket, r, r.Previous, r.Saved, commit); err == nil {
		d.previous = id
	}
	return id, err
}

// push sends the receipts, but only while the order is there, so that
// no ref is left behind on the git remote after its run has ended.
func (d *delivery) push(ctx context.Context) error {
	d.posting.Lock()
	defer d.posting.Unlock()
	if err := d.gitRemote.copyLFS(ctx, git.ToRemote, d.previous); err != nil {
		return err
	}
	unchanged := git.RefUpdate{Ref: remoteRefs(d.ticket.Name()) + orderRef, New: d.orderID, Old: d.orderID}
	return d.gitRemote.push(ctx, unchanged, git.RefUpdate{Ref: d.ref, New: d.previous})
}

// logBuffer holds what a job has printed since its last receipt. Of a flood, it
// keeps the end.
type logBuffer struct {
	mu      sync.Mutex
	kept    []byte
	dropped int64
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept = append(b.kept, p...)
	if len(b.kept) > maxLogPart {
		cut := len(b.kept) - maxLogPart/2
		b.kept, b.dropped = append(b.kept[:0], b.kept[cut:]...), b.dropped+int64(cut)
	}
	return len(p), nil
}

func (b *logBuffer) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.kept) == 0
}

func (b *logBuffer) take() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	part := b.kept
	if b.dropped > 0 {
		part = append(fmt.Appendf(nil, "\n[%s left out]\n", text.Bytes(b.dropped)), part...)
	}
	b.kept, b.dropped = nil, 0
	return part
}

// withhold takes out of r the commits that would carry a secret
// to the git remote. They stay here, in the job's ref.
func (d *delivery) withhold(ctx context.Context, r *receipt) error {
	if d.job.Kind == job.Check { // its commits came from there
		return nil
	}
	j := d.job
	j.Secrets = slices.Concat(j.Secrets, r.Result.Secrets)
	leaks, err := gate.Leaks(ctx, d.repo, j, job.Change{Base: d.job.Start, Commit: r.Saved})
	if len(leaks) == 0 {
		return err
	}
	r.Saved, d.withheld = "", true
	result := *r.Result
	r.Result = &result
	if result.Outcome != job.Passed { // else only the worker's own commits hold it
		result.Base, result.Commit, result.Tree, result.Files = "", "", "", nil
	}
	result.Notes = append(slices.Clone(result.Notes), fmt.Sprintf("%s, so that work stays on %s, in %s", text.List(leaks, 5), d.opts.Name, d.job.SaveRef()))
	return nil
}
