package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/run/schedule"
)

func newAnswerCommand() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:     "answer ID TEXT",
		Short:   "Answer a worker's question",
		Long:    "Answer a worker's question. It starts again at no cost in attempts: at once in a live run, or else in the next.",
		Example: `  orch answer limiter "Limit by API key, not by address"`,
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return send(cmd, id, args[0], schedule.Answer{Worker: args[0], Text: strings.Join(args[1:], " ")}, "Answered")
		},
	}
	addRunFlag(cmd, &id)
	return cmd
}
