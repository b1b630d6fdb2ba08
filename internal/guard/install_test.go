package guard_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orch/orch/internal/test/orchtest"
)

// everyByte describes all that installing could touch.
const everyByte = `for f in $(find .git/hooks* .git/config .git/orch .husky lefthook.yml "$HOME/.gitconfig" 2>/dev/null | sort); do
	ls -ld "$f" | cut -c1-10; echo "$f $(readlink "$f")"; test -d "$f" || cksum <"$f"; done`

// withTool puts one pinned tool on u's PATH.
func (u user) withTool(name string) {
	u.t.Helper()
	dir := u.t.TempDir()
	if err := os.Symlink(orchtest.Need(u.t, name), filepath.Join(dir, name)); err != nil {
		u.t.Fatal(err)
	}
	for i, pair := range u.Env {
		if strings.HasPrefix(pair, "PATH=") {
			u.Env[i] += ":" + dir
		}
	}
}

// snippets returns the indented blocks that install asks the user to add.
func snippets(output string) (blocks []string) {
	for _, block := range regexp.MustCompile(`(?m)(^    .*\n?)+`).FindAllString(output, -1) {
		blocks = append(blocks, strings.TrimSuffix(regexp.MustCompile(`(?m)^    `).ReplaceAllString(block, ""), "\n")+"\n")
	}
	return blocks
}

func (u user) wantAllRoutesClosed() {
	u.t.Helper()
	if status := u.sh("orch hook status"); strings.Contains(status, "  open") {
		u.t.Fatalf("a route is open:\n%s", status)
	}
	u.isRefused("git push origin agent/bad:main", "ci/job")
	u.isRefused("git merge agent/bad", "ci/job")
	u.followAdvice(u.isRefused("git merge --no-ff agent/bad", "ci/job"))
}

func TestBesideHandWrittenHooks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// One script under two names, which finds a helper beside itself.
	u.sh(withOrigin + `cd .git/hooks
		printf '#!/bin/sh\n. "$(dirname "$0")/helper"\n' >pre-push; chmod 750 pre-push
		printf '#!/bin/sh\n. "$(dirname "$0")/helper"\n' >../../../shared; chmod +x ../../../shared; ln -s ../../../shared reference-transaction
		echo '{ echo "$(basename "$0") $*"; cat; } >>../calls; test ! -e ../veto' >helper`)
	before := u.sh(everyByte)
	u.sh("orch hook install")
	installed := u.sh(everyByte)
	u.sh("orch hook install")
	u.wantSame("installed twice", u.sh(everyByte), installed)
	u.wantAllRoutesClosed()

	old, good := u.sh("git rev-parse main"), u.sh("git rev-parse agent/good")
	u.passes(": >../calls; git merge agent/good; git push")
	update := old + " " + good + " refs/heads/main\n"
	u.wantWords(u.sh("cat ../calls"), "reference-transaction prepared\n", "reference-transaction committed\n", update,
		"pre-push origin ../origin\nrefs/heads/main "+good+" refs/heads/main "+old+"\n")
	if _, ok := u.try(": >../veto; git push origin main:other"); ok {
		t.Error("the earlier hook can no longer refuse")
	}

	u.wantWords(u.sh("orch hook uninstall"), "Restored")
	u.wantSame("uninstalled", u.sh(everyByte), before)
	u.wantWords(u.sh("orch hook uninstall; orch hook status"), "no hooks", "  open", "Run: orch hook install")
}

func TestBesideHusky(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withTool("node")
	u.withTool("husky")
	u.sh("husky; for h in pre-commit pre-push; do echo \"echo $h >>../calls\" >.husky/$h; done; save; git rebase -q main agent/bad; git switch -q main;" + withOrigin)
	before := u.sh(everyByte)
	output := u.sh("orch hook install")
	u.wantWords(output, "open    push", "first line of .husky/pre-push")
	u.wantSame("tracked files", u.sh("git status --porcelain"), "")
	u.sh("orch hook uninstall")
	u.wantSame("uninstalled", u.sh(everyByte), before)

	u.Write(orchtest.Files{".husky/pre-push": snippets(output)[0] + u.Read(".husky/pre-push")})
	u.sh("orch hook install; husky")
	u.wantAllRoutesClosed()
	u.passes(": >../calls; save; git merge agent/good; git push")
	u.wantSame("husky's own hooks", u.sh("cat ../calls"), "pre-commit\npre-push")
	u.wantWords(u.sh("orch hook uninstall"), "remove that line")
}

func TestHuskyAloneCanCloseMostRoutes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withTool("node")
	u.withTool("husky")
	u.sh("husky; echo 'orch hook run prepare-commit-msg' >.husky/prepare-commit-msg; save")
	u.wantWords(u.sh("orch hook status"), "closed  merge commit", "open    fast-forward")
	before := u.checkout()
	for _, route := range []string{"git merge --no-verify agent/bad", "git merge --squash agent/bad; git commit -m Squash", "git cherry-pick agent/bad"} {
		u.followAdvice(u.isRefused(route, "ci/job"))
		u.wantSame("the checkout after "+route, u.checkout(), before)
	}
	u.passes("git merge agent/good")
}

func TestBesideLefthook(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withTool("lefthook")
	const own = "pre-commit: {commands: {own: {run: echo pre-commit >>../calls}}}\n"
	u.Write(orchtest.Files{"lefthook.yml": own + "pre-push: {commands: {own: {run: 'true'}}}\n"})
	u.sh("save; git rebase -q main agent/bad; git switch -q main; lefthook install;" + withOrigin)
	before := u.sh(everyByte)
	output := u.sh("orch hook install")
	u.wantWords(output, "open    push", ".lefthook/pre-push/orch.sh")
	u.sh("orch hook uninstall")
	u.wantSame("uninstalled", u.sh(everyByte), before)

	u.Write(orchtest.Files{".lefthook/pre-push/orch.sh": snippets(output)[0], "lefthook.yml": own + snippets(output)[1]})
	u.sh("orch hook install; lefthook install")
	u.wantAllRoutesClosed()
	u.passes("save; git merge agent/good; git push")
	u.wantSame("lefthook's own hook", u.sh("cat ../calls"), "pre-commit")
}

func TestSharedHooksAreNeverEdited(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ setUp, dir string }{
		"global":  {`mkdir ../hooks; git config --global core.hooksPath "$PWD/../hooks"`, "../hooks"},
		"tracked": {"mkdir hooks; git config core.hooksPath hooks", "hooks"},
		"linked":  {"mkdir hooks; rm -rf .git/hooks; ln -s ../hooks .git/hooks", "hooks"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.sh(withOrigin + test.setUp)
			output := u.sh("orch hook install")
			u.wantSame("written", u.sh("ls -A "+test.dir), "")
			u.Write(orchtest.Files{test.dir + "/reference-transaction": snippets(output)[0], test.dir + "/pre-push": snippets(output)[1]})
			u.sh("chmod +x " + test.dir + "/*")
			u.wantAllRoutesClosed()
		})
	}
}

func TestStatusSaysWhatIsInForce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.wantWords(u.sh("echo '  protect: other' >>.orch/config.yaml; orch hook install"),
		"Protected: main\n", "Guarded:   agent/**", "warning: .orch/config.yaml, as it is on disk, is not committed on main")
	u.wantWords(u.Orch(2, "hook", "install", "--server").Stderr, "bare repository")
	u.wantWords(u.Orch(2, "hook", "run", "post-merge").Stderr, "use one of")
}

func TestClosedMeansThatGitIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.sh(withOrigin)
	const line = `orch hook run pre-push "$@"`
	for _, script := range []string{
		line, line + "\ntrue", line + " || true", line + " || exit\ntrue", "set -eu\n" + line + "\ntrue", "exec " + line + "\ntrue", "# " + line,
		line + " | cat", "exit 0\n" + line, "echo " + line, line + "\nset -e", "set -e\n" + line + " && true\ntrue",
		"if ! " + line + "; then\nexit 1\nfi", line + " || {\necho no\nexit 1\n}", line + " || { echo no; exit; }",
	} {
		u.Write(orchtest.Files{".git/hooks/pre-push": "#!/bin/sh\n" + script + "\n"})
		closed := strings.Contains(u.sh("chmod +x .git/hooks/pre-push; orch hook status"), "closed  push")
		if _, pushed := u.try("git push --dry-run origin agent/bad:main"); pushed == closed {
			t.Errorf("closed is %t, and pushed is %t, with the hook:\n%s", closed, pushed, script)
		}
	}
	u.wantWords(u.sh("orch hook install >/dev/null; ORCH_GUARD=off orch hook status"), "open  merge commit", "ORCH_GUARD=off is set")
}

func TestDocumentedWorkflow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withTool("actionlint")
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(orchtest.Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	_, workflow, _ := strings.Cut(read("docs/hooks.md"), "```yaml\n# .github/workflows/scope.yml\n")
	workflow, _, _ = strings.Cut(workflow, "```")
	// As a local action, it has its inputs checked too.
	local := regexp.MustCompile(`orch/orch@\S+`).ReplaceAllString(workflow, "./action")
	if local == workflow {
		t.Fatalf("the workflow does not use the action:\n%s", workflow)
	}
	u.Write(orchtest.Files{".github/workflows/scope.yml": workflow, ".github/workflows/local.yml": local, "action/action.yml": read("action.yml")})
	u.sh("actionlint")
}
