package merge_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/orch/orch/merge"
)

// Take a branch through all three gates.
func Example() {
	ctx := context.Background()
	dir := repositoryWithABranch(ctx)
	defer os.RemoveAll(dir)
	if err := landDocs(ctx, dir); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A docs/guide.md
	// landed
}

func landDocs(ctx context.Context, dir string) error {
	repo, err := merge.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()

	scope := merge.Scope{Allowed: []string{"docs/"}, Forbidden: []string{"*.lock"}}
	inspection, err := repo.Inspect(ctx, merge.InspectOptions{Base: "main", Commit: "guide", Scope: scope})
	if err != nil {
		return err
	}
	if len(inspection.Violations) > 0 {
		return fmt.Errorf("out of scope: %v", inspection.Violations)
	}
	for _, file := range inspection.Files {
		fmt.Println(file.Status, file.Path)
	}

	tip := inspection.Base
	merged, err := repo.Merge(ctx, merge.Options{Onto: tip, Commit: "guide", Scope: &scope, Message: "Merge the guide"})
	if err != nil {
		return err
	}
	if merged.Commit == "" {
		return fmt.Errorf("refused: %v %v", merged.Conflicts, merged.Violations)
	}
	if err := repo.Land(ctx, merge.LandOptions{Branch: "main", From: tip, To: merged.Commit}); err != nil {
		return err
	}
	fmt.Println("landed")
	return nil
}

func repositoryWithABranch(ctx context.Context) string {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	script := exec.CommandContext(ctx, "sh", "-ec", `
		git init -b main; git commit --allow-empty -m Start
		git switch -c guide; mkdir docs; echo Hello >docs/guide.md; git add docs; git commit -m 'Add a guide'
		git switch main`)
	script.Dir = dir
	if out, err := script.CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	return dir
}
