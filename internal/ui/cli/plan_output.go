package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/plan/planner"
	"github.com/orch/orch/internal/text"
)

// planOutput is where a command that makes a plan puts it.
type planOutput struct {
	file  string
	force bool
	path  string // set by prepare
}

func (o *planOutput) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "where to write the plan; - for stdout (default orch.yaml at the repository's root)")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace the file if it exists")
}

// prepare opens the checkout, and refuses before any work if the plan could not be written.
func (o *planOutput) prepare(cmd *cobra.Command) (*git.Repo, error) {
	repo, err := openCheckout(cmd)
	if err != nil {
		return nil, err
	}
	o.path = cmp.Or(o.file, filepath.Join(repo.Top, plan.DefaultFile))
	return repo, o.checkFree()
}

func openCheckout(cmd *cobra.Command) (*git.Repo, error) {
	repo, err := git.Open(cmd.Context(), ".")
	if err == nil && repo.Top == "" {
		return nil, errors.New("this repository has no work tree here: change into one of its checkouts")
	}
	return repo, err
}

func (o *planOutput) checkFree() error {
	if _, err := os.Lstat(o.path); err == nil && !o.force && o.file != "-" {
		return fmt.Errorf("%s exists: pass --force to replace it, or -o FILE to write another", o.name())
	}
	return nil
}

func (o *planOutput) write(cmd *cobra.Command, source []byte) error {
	if o.file == "-" {
		_, err := cmd.OutOrStdout().Write(source)
		return err
	}
	// Planning takes long enough for the file to have appeared meanwhile.
	if err := o.checkFree(); err != nil {
		return err
	}
	if err := plan.WriteFile(o.path, source); err != nil {
		return err
	}
	o.say(cmd, "Wrote "+o.name()+".")
	return nil
}

// deliver shows a finished plan with its commands, and writes it.
func (o *planOutput) deliver(cmd *cobra.Command, p *planner.Planner, outcome planner.Outcome) error {
	if err := p.Describe(cmd.Context(), p.Out, outcome.Plan); err != nil {
		return err
	}
	fmt.Fprintln(p.Out)
	sayDocuments(p.Out, outcome)
	if err := o.write(cmd, outcome.Plan); err != nil {
		return err
	}
	o.say(cmd, "Read it, then run it with `orch phase run"+o.fileFlag()+"`.")
	return nil
}

// console is where text for the person goes.
func (o *planOutput) console(cmd *cobra.Command) io.Writer {
	if o.file == "-" {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// say prints a line for the person, unless stdout is the plan.
func (o *planOutput) say(cmd *cobra.Command, line string) {
	if o.file != "-" {
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
}

func (o *planOutput) name() string { return cmp.Or(o.file, plan.DefaultFile) }

// fileFlag is what another command needs to be told to find the plan.
func (o *planOutput) fileFlag() string {
	if o.file == "" {
		return ""
	}
	return " -f " + text.Word(o.file)
}
