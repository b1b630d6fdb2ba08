package cli

import (
	"cmp"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/secret"
	"github.com/orch/orch/internal/text"
)

func addVerboseFlag(root *cobra.Command) {
	root.PersistentFlags().Bool("verbose", false, "print each git command and its time on stderr")
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if isVerbose(cmd) {
			git.Trace(gitTracer(cmd.ErrOrStderr()))
		}
	}
}

func isVerbose(cmd *cobra.Command) bool {
	verbose, _ := cmd.Flags().GetBool("verbose")
	return verbose
}

// urlSecrets matches the parts of a URL that may hold a password or a token.
var urlSecrets = text.Pattern(`(://)(?:.*@)?([^?]*).*`)

// gitTracer prints a line for each command, without its settings or its input.
func gitTracer(w io.Writer) git.Tracer {
	out, masker := log.New(w, "", 0), secret.NewMasker(secret.InEnv(os.Environ()))
	return func(dir string, args []string, took time.Duration) {
		var line strings.Builder
		for _, arg := range append([]string{"-C", cmp.Or(dir, ".")}, args...) {
			line.WriteString(" " + text.Word(urlSecrets().ReplaceAllString(masker.String(arg), "$1$2")))
		}
		out.Printf("orch: %7.1f ms git%s", took.Seconds()*1000, &line)
	}
}
