package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/orch/orch/internal/git"
	"github.com/orch/orch/internal/git/refname"
	"github.com/orch/orch/internal/scope"
)

// Where orch looks in a repository, relative to the root of its checkout.
const (
	DefaultFile = "orch.yaml"
	ConfigFile  = ".orch/config.yaml"
)

// LoadOptions say where a plan comes from, and which flags override it.
type LoadOptions struct {
	// Root is the root of the checkout. It is empty where there is none.
	Root string
	// File is the plan's path: "" is [DefaultFile] in Root, and "-" is Stdin.
	File  string
	Stdin io.Reader
	// Source is a generated plan. File is then only its name in errors.
	Source []byte
	// Config, with no Root, is the text of the repository's [ConfigFile].
	Config []byte
	// Tracked lists the tracked paths. It is called only if they are needed.
	Tracked func() ([]string, error)
	// Past reads the run that the plan continues. It is called only for a
	// foreach, with a plan that has no workers yet.
	Past func(*Loaded) Past

	Jobs          int
	Executor      string
	WorkerAdapter string
}

// Loaded is a plan with where it came from.
type Loaded struct {
	Plan *Plan
	// Path is absolute, and empty for a plan from Stdin or Source.
	Path string
	// Digest is a hash of the plan's text.
	Digest   string
	Warnings []string

	linter *linter
}

// Lint returns the Warnings, and those that take too long to look for in every run.
func (l *Loaded) Lint() ([]Problem, error) { return l.linter.run() }

// document is a plan as it is written, before its workers are resolved.
type document struct {
	Plan
	Workers []draft `json:"workers"`
}

// draft is a worker as it is written.
type draft struct {
	Worker
	Foreach []string `json:"foreach"`
}

// loader holds the state of one [Load]. Its maps are keyed by pointers into doc.
type loader struct {
	problems
	opts LoadOptions
	doc  document

	keys        map[reflect.Type][]key
	places      map[any]Position // of each value that a file has set
	broken      map[any]bool     // values whose fault is reported already
	listed      map[any]bool     // foreach values that were written as a list
	agentPlaces map[string]Position
	references  []reference

	past     func() *Past
	drafts   []*draft // for each resolved worker, what it was made from
	expanded int      // see maxExpanded
	patterns patternSet
	warnings problems
}

func newLoader(opts LoadOptions) *loader {
	if opts.Tracked != nil {
		opts.Tracked = sync.OnceValues(opts.Tracked)
	}
	return &loader{
		opts: opts, doc: document{Plan: defaults()},
		keys: map[reflect.Type][]key{}, places: map[any]Position{}, broken: map[any]bool{}, listed: map[any]bool{},
		agentPlaces: map[string]Position{}, patterns: patternSet{compiled: map[string]*scope.Pattern{}},
	}
}

// Load reads a plan over the user's and the repository's configuration, and
// resolves it. If they are at fault, the error is an [*Error].
func Load(opts LoadOptions) (*Loaded, error) {
	name, path, data, err := readPlan(opts)
	if err != nil {
		return nil, err
	}
	l := newLoader(opts)
	if err := l.layConfigs(); err != nil {
		return nil, err
	}
	s := l.lay(name, data, false)
	if s == nil {
		return nil, l.err()
	}
	if err := l.applyFlags(); err != nil {
		return nil, err
	}
	loaded := &Loaded{Path: path, Digest: fmt.Sprintf("%x", sha256.Sum256(s.text))}
	if err := l.resolve(loaded); err != nil {
		return nil, err
	}
	return loaded, nil
}

// LoadConfig returns the settings that a plan in the checkout at root would start
// from: the defaults under the user's and the repository's configuration.
func LoadConfig(root string) (*Plan, error) {
	l := newLoader(LoadOptions{Root: root})
	if err := l.layConfigs(); err != nil {
		return nil, err
	}
	l.checkReferences()
	return l.settings(), l.err()
}

// ParseConfig reads one config file, over the defaults. Agents and reviewers that
// it names need not be defined in it.
func ParseConfig(name string, data []byte) (*Plan, error) {
	l := newLoader(LoadOptions{})
	l.lay(name, data, true)
	return l.settings(), l.err()
}

// ScopesBranches reports whether a plan sets `guard` or gives a worker a `branch`.
// It resolves no worker, so a foreach that matches nothing is no error here.
func ScopesBranches(name string, data []byte) (bool, error) {
	l := newLoader(LoadOptions{})
	l.lay(name, data, false)
	return l.isSet(&l.doc.Guard) || slices.ContainsFunc(l.doc.Workers, func(w draft) bool { return w.Branch != "" }), l.err()
}

// configPaths lists the configuration files, each of which overrides the one before.
func configPaths(root string) []string {
	var paths []string
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		paths = append(paths, filepath.Join(dir, "orch", "config.yaml"))
	} else if home, err := os.UserHomeDir(); err == nil {
		paths = append(paths, filepath.Join(home, ".config", "orch", "config.yaml"))
	}
	if root != "" {
		paths = append(paths, filepath.Join(root, ConfigFile))
	}
	return paths
}

// ConfigDigest is a hash of the configuration that applies in the checkout at root.
func ConfigDigest(root string) string {
	hash := sha256.New()
	for _, path := range configPaths(root) {
		data, _ := ReadFile(path) // one that cannot be read counts as empty
		_, _ = fmt.Fprintf(hash, "%d:%s", len(data), data)
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func (l *loader) layConfigs() error {
	for _, path := range configPaths(l.opts.Root) {
		data, err := readIfThere(filepath.Dir(path), filepath.Base(path))
		switch misnamed := strings.TrimSuffix(path, "yaml") + "yml"; {
		case err != nil:
			return fmt.Errorf("read the configuration: %w", err)
		case data != nil:
			l.lay(DisplayName(path), data, true)
		case exists(misnamed):
			return fmt.Errorf("%s would be ignored: rename it to config.yaml", DisplayName(misnamed))
		}
	}
	if l.opts.Config != nil {
		l.lay(ConfigFile, l.opts.Config, true)
	}
	return nil
}

// lay reads one file over what is there. It returns nil if the file cannot be parsed.
func (l *loader) lay(name string, data []byte, config bool) *source {
	s, err := parseSource(name, data)
	if refused, ok := errors.AsType[*Error](err); ok {
		l.found.Problems = append(l.found.Problems, refused.Problems...)
		return nil
	}
	l.places[&l.doc] = s.start()
	if s.root == nil {
		return s
	}
	within := "the plan"
	if config {
		within = "the configuration"
	}
	forbidden := l.doc.ForbiddenArtifacts
	decoder{loader: l, source: s, config: config}.decode(s.root, reflect.ValueOf(&l.doc).Elem(), key{name: within})
	l.doc.ForbiddenArtifacts = union(forbidden, l.doc.ForbiddenArtifacts)
	return s
}

func (l *loader) applyFlags() (err error) {
	p, opts := &l.doc.Plan, l.opts
	if opts.Jobs < 0 {
		return fmt.Errorf("--jobs must be 1 or more, not %d", opts.Jobs)
	} else if opts.Jobs > 0 {
		p.Budgets.MaxBuilders, p.Budgets.MaxSubagents = opts.Jobs, opts.Jobs
	}
	if opts.Executor != "" {
		p.Agent = opts.Executor
		if !slices.Contains(l.agentNames(), p.Agent) {
			return fmt.Errorf("unknown agent %s: %s (other agents are defined under `agents`)", quote(p.Agent), suggestion{p.Agent, l.agentNames()})
		}
	}
	if opts.WorkerAdapter != "" {
		if p.WorkerAdapter, err = Choose(opts.WorkerAdapter, choices["worker_adapter"]); err != nil {
			return fmt.Errorf("--worker-adapter: %w", err)
		}
		p.PlatformAdapter = ""
	}
	return nil
}

// at returns where a file set the first of the given values that one did set.
func (l *loader) at(pointers ...any) Position {
	for _, pointer := range pointers {
		if at, ok := l.places[pointer]; ok {
			return at
		}
	}
	return l.places[&l.doc]
}

func (l *loader) isSet(pointer any) bool {
	_, ok := l.places[pointer]
	return ok
}

func readPlan(opts LoadOptions) (name, path string, data []byte, err error) {
	switch {
	case opts.Source != nil:
		return cmp.Or(opts.File, "<plan>"), "", opts.Source, nil
	case opts.File == "-":
		if data, err = ReadLimited(opts.Stdin); err != nil {
			return "", "", nil, fmt.Errorf("read the plan from stdin: %w", err)
		}
		return "<stdin>", "", data, nil
	}
	if path, err = filepath.Abs(cmp.Or(opts.File, filepath.Join(opts.Root, DefaultFile))); err != nil {
		return "", "", nil, err
	}
	// A plan is the same plan through any link to its directory.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	name = cmp.Or(opts.File, DisplayName(path))
	data, err = ReadFile(path)
	switch misnamed := strings.TrimSuffix(path, "yaml") + "yml"; {
	case errors.Is(err, fs.ErrNotExist) && exists(misnamed):
		return "", "", nil, fmt.Errorf("there is no plan at %s: rename %s, or pass it with -f", name, DisplayName(misnamed))
	case errors.Is(err, fs.ErrNotExist):
		return "", "", nil, fmt.Errorf("there is no plan at %s: write one with `orch init`, or name one with -f FILE", name)
	case err != nil:
		return "", "", nil, fmt.Errorf("read the plan: %w", err)
	}
	// The path of a pipe, as in -f <(generate), says nothing of which plan it holds.
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		path = ""
	}
	return name, path, data, nil
}

// In returns the options that load the plan of repo.
func In(ctx context.Context, repo *git.Repo) LoadOptions {
	return LoadOptions{Root: cmp.Or(repo.Top, repo.CommonDir), Tracked: func() ([]string, error) { return repo.Tracked(ctx) }}
}

// LoadTarget returns the configuration of repo, and the branch that a generated
// plan lands on: the named one, the configured one or the current one, if any.
func LoadTarget(ctx context.Context, repo *git.Repo, named string) (config *Plan, target string, err error) {
	if config, err = LoadConfig(In(ctx, repo).Root); err != nil {
		return nil, "", err
	}
	target = cmp.Or(refname.Short(named), config.Target)
	if target == "" {
		target, err = repo.CurrentBranch(ctx)
	}
	return config, target, err
}
