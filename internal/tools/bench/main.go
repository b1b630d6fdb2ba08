// Bench times orch against plain git on seeded repositories, and prints the
// table of docs/performance.md. Run it with `make bench`.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/orch/orch/internal/text"
)

// row is one line of the table.
type row struct {
	work, orch, against, result, target string
	met                                 bool
}

// group is rows that share a repository.
type group struct {
	name    string
	measure func(*bench) []row
}

// groups ends with the one that is measured only when it is asked for.
func groups() []group {
	return []group{
		{"queue", (*bench).queue},
		{"small", (*bench).small},
		{"start", (*bench).start},
		{"scale", (*bench).scale},
		{"check", (*bench).check},
		{"large", (*bench).expert},
		{"usual", (*bench).usual},
	}
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() (err error) {
	names := text.Each(groups(), func(g group) string { return g.name })
	b := &bench{}
	flag.StringVar(&b.orch, "orch", "./orch", "the binary to time")
	flag.IntVar(&b.files, "files", 50_000, "files in the large repository")
	flag.IntVar(&b.workers, "workers", 24, "builders in a run")
	flag.IntVar(&b.rounds, "rounds", 3, "timings of each large run; quicker work gets more")
	chosen := flag.String("rows", strings.Join(names[:len(names)-1], ","), "the rows to measure; add usual, which takes minutes, for the usual script in the large repository")
	flag.Parse()
	for name := range strings.SplitSeq(*chosen, ",") {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no rows are called %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	if b.rounds < 1 || b.workers < lanes || b.workers > smallFiles || b.files < smallFiles {
		return fmt.Errorf("it takes at least 1 round and %d files, and %d to %[1]d workers", smallFiles, lanes)
	}
	if b.orch, err = filepath.Abs(b.orch); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "orch-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var rows []row
	for _, g := range groups() {
		if slices.Contains(strings.Split(*chosen, ","), g.name) {
			if measured := g.measure(b); b.err == nil {
				rows = append(rows, measured...)
			}
		}
	}
	printTable(rows)
	fmt.Printf("\n%s\n", b.describeMachine())
	return b.err
}

func printTable(rows []row) {
	fmt.Println("| Work | orch | Against | Result | Target |")
	fmt.Println("|---|---|---|---|---|")
	for _, r := range rows {
		if r.target != "" && !r.met {
			r.target += " (missed)"
		}
		fmt.Printf("| %s | %s | %s | %s | %s |\n", r.work, r.orch, r.against, r.result, r.target)
	}
}
