package worktree_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/orch/orch/worktree"
)

func TestAWriteThroughAHardLinkIsCommittedWhereTheWorkerMayWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, writable := range [][]string{{"src/c"}, {"a", "src"}, {""}, {}} {
		for _, script := range []string{
			"ln src/c ../link; echo x >> ../link; rm ../link",
			"ln src/c link; echo x >> link; rm link",
			"mkdir -p out/deep; ln src/c out/deep/link; echo x >> out/deep/link",
		} {
			l := f.leaseWith(worktree.LeaseOptions{SaveRef: "refs/orch/saved", Writable: writable})
			l.work(script)
			f.equal(script, l.commit(), "M src/c")
			l.release()
		}
	}
}

func TestAWriteThatTheWatchMissedIsNotTheNextWorkers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, next := range []worktree.LeaseOptions{{Writable: []string{"src"}}, {Writable: []string{}}, {Pristine: true}} {
		l := f.leaseWith(worktree.LeaseOptions{SaveRef: "refs/orch/first", Writable: []string{"a"}})
		l.work("ln src/c ../link; echo x >> ../link; rm ../link")
		l.release()
		l = f.leaseWith(next)
		f.equal("file", l.work("cat src/c"), "c")
		l.release()
	}
}

func TestAWriteThroughMmapInMemoryIsCommitted(t *testing.T) {
	t.Parallel()
	root, err := os.MkdirTemp("/dev/shm", "orchtest") //nolint:usetesting // it must be on tmpfs
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	f := newFixture(t)
	f.opts.Root = root
	for _, watch := range []func(*lease){
		func(*lease) {},
		func(l *lease) { l.pool.WatchNever() }, // from the next lease on, as for a small worktree
		func(*lease) {},
		(*lease).LoseWatch,
	} {
		l := f.lease()
		f.equal("file", l.work("cat src/c"), "c")
		watch(l)
		f.must(writeThroughMmap(filepath.Join(l.dir(), "src/c")))
		f.equal("commit", l.commit(), "M src/c")
		l.release()
	}
}

// writeThroughMmap reads the page first, after which a write causes no fault.
func writeThroughMmap(path string) error {
	syscall.ForkLock.RLock() // a forked child would hold the file open
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	data, err := unix.Mmap(fd, 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	if data[0] == 'c' {
		data[0] = 'x'
	}
	return unix.Munmap(data)
}
