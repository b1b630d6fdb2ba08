package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/job/agent"
	"github.com/orch/orch/internal/plan"
	"github.com/orch/orch/internal/text"
)

func newInitCommand() *cobra.Command {
	var output planOutput
	var skill bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a commented orch.yaml, and this repository's test and install commands to .orch/config.yaml",
		Example: `  orch init
  orch init -o plans/upgrade.yaml
  orch init --skill`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if skill {
				return installSkill(cmd, output.force)
			}
			return writeStarter(cmd, &output)
		},
	}
	output.addFlags(cmd)
	cmd.Flags().BoolVar(&skill, "skill", false, "install the skill that teaches an agent to use orch, and write no plan")
	cmd.MarkFlagsMutuallyExclusive("skill", "output")
	return cmd
}

func writeStarter(cmd *cobra.Command, output *planOutput) error {
	repo, err := output.prepare(cmd)
	if err != nil {
		return err
	}
	chosen, err := usualAgent(cmd.Context(), repo.Top)
	if err != nil {
		return err
	}
	gates, all, err := plan.StarterGates(repo.Top)
	if err != nil {
		return err
	}
	starter, err := plan.Starter(repo.Top, chosen, all)
	if err != nil {
		return err
	}
	if output.file == "-" { // no file is written, so the plan has to hold them
		return output.write(cmd, append(starter, gates...))
	}
	if gates != nil {
		if err := plan.AddToConfig(repo.Top, gates); err != nil {
			return err
		}
		output.say(cmd, "Wrote the repository's checks to "+plan.ConfigFile+": commit it.")
	}
	if err := output.write(cmd, starter); err != nil {
		return err
	}
	if setup := all.Worktrees.Setup; len(setup) > 0 {
		output.say(cmd, fmt.Sprintf("Each worktree will be set up with `%s`.", text.Line(strings.Join(setup, "`, `"))))
	}
	if len(all.Validate) == 0 {
		output.say(cmd, "No test command was found: add yours under `validate` in "+plan.ConfigFile+".")
	} else {
		output.say(cmd, fmt.Sprintf("The merged result will be tested with `%s`.", text.Line(strings.Join(all.Validate, "`, `"))))
	}
	if chosen == "" {
		output.say(cmd, "No agent is signed in, so only `run` and `branch` workers will work: see `orch doctor`.")
	} else {
		output.say(cmd, "The agent will be "+chosen+".")
	}
	output.say(cmd, fmt.Sprintf("Next: `orch run TEXT` gives an agent one task. For several workers, add them to the plan, then `orch phase run%s`.", text.Flag("-f", output.file)))
	return nil
}

// usualAgent is the agent that the configuration names, else the first that is
// ready, else "".
func usualAgent(ctx context.Context, root string) (string, error) {
	config, err := plan.LoadConfig(root)
	if err != nil {
		return "", err
	}
	if config.Agent != plan.Auto {
		return config.Agent, nil
	}
	for _, status := range agent.Detect(ctx, config.Agents) {
		if status.Problem == nil {
			return status.Name, nil
		}
	}
	return "", nil
}

// installSkill writes the skill file to each place where agents look for a
// repository's skills, or to none if one of them holds another text.
func installSkill(cmd *cobra.Command, force bool) error {
	const name = "skills/orch/SKILL.md"
	repo, err := openCheckout(cmd)
	if err != nil {
		return err
	}
	if edited, err := exportContent([]string{repo.Top + "/.agents", repo.Top + "/.claude"}, []string{name}, force); err != nil {
		return err
	} else if edited != "" {
		return fmt.Errorf("%s differs from this version's: pass --force to replace it", strings.TrimPrefix(edited, repo.Top+"/"))
	}
	return say(cmd, "Wrote .agents/%s.\nWrote .claude/%[1]s.\nNext: give your agent the tools, as with `claude mcp add orch -- orch mcp`.", name)
}
