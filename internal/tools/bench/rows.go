package main

import (
	"fmt"
	"os/exec"

	"github.com/orch/orch/internal/text"
)

const (
	smallFiles = 100
	// Work that takes under a second, or milliseconds, is timed this many times as often.
	quick, instant = 3, 17
)

// faster is a row in which orch should beat the other side target times over.
func faster(work string, orch timing, name string, other timing, target float64) row {
	ratio := other.wall.Seconds() / orch.wall.Seconds()
	r := row{work, duration(orch.wall), name + ", " + duration(other.wall), fmt.Sprintf("%.1f× as fast", ratio), "", ratio >= target}
	if target > 0 {
		r.target = fmt.Sprintf("%g×", target)
	}
	return r
}

// within is a row in which orch may take up to limit times as long.
func within(work string, orch timing, name string, other timing, limit float64) row {
	ratio := orch.wall.Seconds() / other.wall.Seconds()
	return row{work, duration(orch.wall), name + ", " + duration(other.wall),
		fmt.Sprintf("%.1f× the time", ratio), fmt.Sprintf("at most %g×", limit), ratio <= limit}
}

// rivals times the worktree managers that are on PATH, in the usual script.
func (p *project) rivals(work string, orch timing, rounds int) (rows []row) {
	for _, tool := range []struct{ name, program string }{{"worktrunk", "wt"}, {"wtp", "wtp"}} {
		if _, err := exec.LookPath(tool.program); err == nil {
			rows = append(rows, faster(work, orch, tool.name, p.alternate(rounds, p.usualScript(tool.program))[0], 0))
		}
	}
	return rows
}

func (b *bench) small() []row {
	p := b.newProject(smallFiles)
	p.assign(b.workers)
	p.fillPool()
	t := b.alternate(quick*b.rounds, p.coldOrch(), p.warmOrch(), p.usualScript("git"), p.tokenOrch())
	return append([]row{
		faster("100 files, warm pool", t[1], "usual script", t[2], 2.5),
		faster("100 files, from cold", t[0], "usual script", t[2], 1.5),
		faster("100 files, warm pool, with a token in the environment", t[3], "usual script", t[2], 0),
	}, p.rivals("100 files, warm pool", t[1], quick*b.rounds)...)
}

func (b *bench) command(dir string, args ...string) side {
	return side{text.Clip(fmt.Sprint(args[1:]), 32), func() timing {
		_, t := b.exec(dir, nil, nil, args...)
		return t
	}}
}

func (b *bench) start() []row {
	t := b.alternate(instant*b.rounds, b.command(b.dir, b.orch, "--version"), b.command(b.dir, "git", "--version"))
	return []row{within("`orch --version`", t[0], "`git --version`", t[1], 5)}
}

func (b *bench) scale() []row {
	const few, many, memoryLimit = 50, 500, 150e6
	p := b.newProject(2 * many)
	with := func(workers int) side {
		return p.named(fmt.Sprint(workers, " workers"), func() timing {
			p.assign(workers)
			return p.runOrch(p.pool("warm"))
		})
	}
	p.fillPool()
	t := b.alternate(b.rounds, with(few), with(many))
	status := b.alternate(instant*b.rounds, b.command(p.repo, b.orch, "status"), b.command(p.repo, "git", "--version"),
		b.command(p.repo, b.orch, "status", "--json"))
	return []row{
		within("500 workers", t[1], "50 workers", t[0], 12),
		{"Memory with 500 workers", text.Bytes(t[1].memory), "", "", "under 150 MB", t[1].memory < memoryLimit},
		within("`orch status` after 500 workers", status[0], "`git --version`", status[1], 10),
		within("`orch status --json` after 500 workers", status[2], "`git --version`", status[1], 10),
		{"Worktrees on disk after those runs", fmt.Sprint(p.pooled()), "", "", fmt.Sprint("at most ", lanes+1), p.pooled() <= lanes+1},
	}
}

func (b *bench) largeProject() *project {
	if b.large == nil {
		b.large = b.newProject(b.files)
	}
	return b.large
}

func (b *bench) check() []row {
	p := b.largeProject()
	p.assign(10)
	p.git("branch", "change", p.git("commit-tree", "-m", "Change", "-p", p.base, p.want))
	p.git("reset", "--quiet", "--hard")
	t := b.alternate(instant*b.rounds,
		b.command(p.repo, b.orch, "check", "change", "--base", "main", "--allow", "module*/"),
		side{"merge-base and diff-tree", func() timing {
			base, first := b.exec(p.repo, nil, nil, "git", "merge-base", "main", "change")
			_, second := b.exec(p.repo, nil, nil, "git", "diff-tree", "-r", base, "change")
			return timing{wall: first.wall + second.wall, cpu: first.cpu + second.cpu}
		}})
	work := fmt.Sprintf("`orch check` of 10 files in %s", text.Number(int64(b.files)))
	return []row{within(work, t[0], "`git merge-base` and `git diff-tree`", t[1], 3)}
}

// largeRace holds the timings that the rows of the large repository share.
type largeRace struct{ cold, again, warm, expert timing }

func (b *bench) raceLarge() (*project, *largeRace) {
	p := b.largeProject()
	if b.race == nil {
		p.assign(b.workers)
		p.fillPool()
		t := b.alternate(b.rounds, p.coldOrch(), p.againOrch(), p.warmOrch(), p.expertScript())
		b.race = &largeRace{t[0], t[1], t[2], t[3]}
	}
	return p, b.race
}

func (b *bench) largeWork(pool string) string {
	return text.Number(int64(b.files)) + " files, " + pool
}

func (b *bench) expert() []row {
	_, race := b.raceLarge()
	return []row{
		faster(b.largeWork("warm pool"), race.warm, "expert script", race.expert, 12),
		faster(b.largeWork("from cold"), race.cold, "expert script", race.expert, 5),
		faster(b.largeWork("in the worktrees of that run"), race.again, "expert script", race.expert, 0),
	}
}

func (b *bench) usual() []row {
	p, race := b.raceLarge()
	usual := b.alternate(1, p.usualScript("git"))[0]
	return append([]row{
		faster(b.largeWork("warm pool"), race.warm, "usual script", usual, 30),
		faster(b.largeWork("from cold"), race.cold, "usual script", usual, 10),
	}, p.rivals(b.largeWork("warm pool"), race.warm, 1)...)
}
