package local

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/job"
	"github.com/orch/orch/internal/proc"
)

// Depth is how deeply this process is nested in runs on repo: 1 when a person
// started it, 2 when one of that run's workers did.
func Depth(repo *git.Repo) int {
	if other := os.Getenv("ORCH_REPOSITORY"); other != "" && !sharesObjects(other, repo.CommonDir) {
		return 1
	}
	depth, _ := strconv.Atoi(os.Getenv("ORCH_DEPTH"))
	return max(depth, 1)
}

// sharesObjects reports whether two git directories are one repository's. That of
// a setup command is a stand-in, with another path.
func sharesObjects(a, b string) bool {
	first, errA := os.Stat(filepath.Join(a, "objects"))
	second, errB := os.Stat(filepath.Join(b, "objects"))
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// environment is what every command of j starts with. Later pairs win.
func environment(repo *git.Repo, j job.Job) []string {
	env := append(git.Environ(),
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
	)
	return append(slices.Concat(env, proc.Pairs(j.Worker.Env), nesting(repo)),
		"ORCH_RUN_ID="+j.Run,
		"ORCH_WORKER_ID="+j.Worker.ID,
		"ORCH_ATTEMPT="+strconv.Itoa(j.Attempt),
	)
}

// nesting is what [Depth] reads in a child. Commit hooks get it too, or one that
// starts orch would start it again for each task commit.
func nesting(repo *git.Repo) []string {
	return []string{"ORCH_DEPTH=" + strconv.Itoa(Depth(repo)+1), "ORCH_REPOSITORY=" + repo.CommonDir}
}

func placeVariables(dir string, port int) []string {
	return []string{"PWD=" + dir, "ORCH_PORT=" + strconv.Itoa(port)}
}
