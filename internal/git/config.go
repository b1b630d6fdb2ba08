package git

import (
	"context"
	"slices"
	"strings"
)

// Config is a snapshot of a repository's effective configuration. Keys are as
// git prints them: section and name in lower case.
type Config map[string]string

// Config reads all configuration with one command.
func (r *Repo) Config(ctx context.Context) (Config, error) { return r.ConfigIn(ctx, "") }

// ConfigIn reads one file in git's format, such as .gitmodules; "" is all configuration.
func (r *Repo) ConfigIn(ctx context.Context, file string) (Config, error) {
	entries, err := r.command("read the configuration", words("config", "--list", "-z"), when(file != "", "--file", file)).Fields(ctx)
	if err != nil {
		return nil, err
	}
	config := Config{}
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		config[key] = value
	}
	return config, nil
}

// Bool reports whether key is set to something that git reads as true.
func (c Config) Bool(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(c[key]))
}

// Signs reports whether the repository signs its commits.
func (c Config) Signs() bool { return c.Bool("commit.gpgsign") }

// SetConfig writes a setting into the repository's own configuration. That is
// only for a repository that orch has made.
func (r *Repo) SetConfig(ctx context.Context, key, value string) error {
	return r.command("set "+key, words("config", key, value)).Run(ctx)
}

// QuoteValue spells s as a value in a configuration file.
func QuoteValue(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// HooksDir is the absolute path of the directory in which git looks for hooks.
func (r *Repo) HooksDir(ctx context.Context) (string, error) {
	return r.command("find the hooks", words("rev-parse", "--path-format=absolute", "--git-path", "hooks")).Line(ctx)
}
