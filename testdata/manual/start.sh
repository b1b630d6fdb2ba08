# Makes the manual's repository in the current directory, for a user whose home is empty but for git's settings.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cp -R "$here/shop/." .
git init --quiet --initial-branch=main
git add . && git commit --quiet --message 'Open the shop'
mkdir -p ~/.config/orch
cat >~/.config/orch/config.yaml <<END
agent: claude
agents:
  claude: {command: sh '$here/agent.sh' claude}
  codex: {command: sh '$here/agent.sh' codex}
END

# branch NAME FILE commits FILE on a new branch.
branch() {
	git switch --quiet --create "$1" main
	mkdir -p "$(dirname "$2")" && echo "// $1" >"$2"
	git add . && git commit --quiet --message "Add $2"
	git switch --quiet main
}
# What the examples of the page $1 take for granted.
case ${1:-} in
README | queue)
	for name in fix-login new-api claude/login claude/search; do branch "$name" "src/$name.js"; done
	;;
review)
	branch claude/refactor src/prices.js
	orch run 'fix the login redirect'
	;;
recovery)
	orch run --land 'cache the prices'
	echo 'workers: [{id: WORKER, run: touch a, allowed_artifacts: a}]' | orch phase run --file - --no-land
	;;
plans) branch feature/limits src/limits.js ;;
pull-requests)
	mkdir .orch && echo 'validate: make test' >.orch/config.yaml
	git add . && git commit --quiet --message 'Set the checks'
	branch fix-login src/auth/login.js
	;;
hooks)
	branch claude/login .github/workflows/ci.yml
	branch claude/search src/search.js
	;;
esac
