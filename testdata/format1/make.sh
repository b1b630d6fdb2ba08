#!/bin/sh
# Usage: make.sh ORCH, where ORCH is a binary built from a6f2e26. See README.md.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
top=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$top"' EXIT
mkdir "$top/bin"
cp "$1" "$top/bin/orch"
PATH=$top/bin:/usr/bin:/bin
unset XDG_CONFIG_HOME XDG_STATE_HOME
export GIT_CONFIG_NOSYSTEM=1 TZ=UTC LC_ALL=C

# begin NAME DESCRIPTION enters a new repository, with orch.yaml from stdin.
begin() {
	name=$1 about=$2 root=$top/$1
	export HOME="$root/home"
	mkdir -p "$HOME" "$root/repo"
	cd "$root/repo"
	git config --global user.name Test
	git config --global user.email test@example.com
	git init -q -b main
	cat >orch.yaml
	# Every command signs ~/ledger, which is how a test sees what ran.
	echo 'echo "${1:-$ORCH_WORKER_ID}" >>~/ledger' >sign
}

save() { git add -A && git commit -qm "$1"; }

exits() {
	want=$1 got=0
	shift
	"$@" >"$root/said" 2>&1 || got=$?
	[ "$got" = "$want" ] || { echo "$name: $*: exit $got, want $want" && cat "$root/said" && exit 1; }
}

section() { echo "-- $1 --" && cat; }

# file PATH writes a section for a file, in a form that a text archive keeps exactly.
file() {
	if [ -s "$1" ] && ! grep -qI '' "$1"; then
		base64 "$1" | section "$1 (base64)"
	elif [ -n "$(tail -c1 "$1")" ]; then
		{ cat "$1" && echo; } | section "$1 (no newline)"
	else
		section "$1" <"$1"
	fi
}

# store [PATH...] writes the repository, and the given paths too, to NAME.txtar.
store() {
	{
		echo "$about"
		orch status --json | section status.json
		git for-each-ref --format='%(objectname) %(refname)' | section refs
		# A journal also names commits that no ref holds.
		git fsck --no-reflogs --no-progress | sed -n 's|^dangling commit \(.*\)|create refs/dangling/\1 \1|p' | git update-ref --stdin
		git fast-export --all | section objects
		changed=$(git ls-files --modified --others --exclude-standard | sed 's|^|repo/|')
		cd "$root"
		find $changed repo/.git/orch repo/.git/hooks* "$@" -name scratch -prune -o -type f ! -name '*.sample' ! -name lock ! -path '*/orch/*.lock' -print |
			sort | while read -r path; do file "$path"; done
	} | sed -E "s|$root|@ROOT@|g; s|$top|@ROOT@|g; s|/repo-[0-9a-f]{8}|/repo-@DIGEST@|g
		s,(@DIGEST@/|/worktrees/orch-)([0-9a-f]{2})[0-9a-f]{8},\1\2@DIGEST@,g" >"$here/$name.txtar"
}

begin landed 'A run that landed after retries, reviews, a resolved conflict, an ejection, a replan and a moved target.' <<'END'
goal: Stock the shop
agent: mine
agents: {mine: {command: sh agent.sh, env: {FLAVOUR: plain}}}
validate: sh sign validate; test ! -e caller || cmp name caller
merge: {policy: controller_adjudication, agent: mine}
final_review: {reviewer: spec}
workers:
  - {id: look, archetype: explorer, run: sh sign; echo The list is empty}
  - {id: draft, goal: Write a draft, allowed_artifacts: draft, verification: test -s draft}
  - {id: apples, goal: Add apples, run: sh sign; echo apples >list, allowed_artifacts: list}
  - {id: pears, goal: Add pears, run: sh sign; echo pears >list, allowed_artifacts: list}
  - {id: rename, run: sh sign; echo new >name, allowed_artifacts: name}
  - {id: call, run: sh sign; cp name caller, allowed_artifacts: caller, max_attempts: 2}
  - {id: adopt, branch: topic, allowed_artifacts: topic}
  - {id: sum, archetype: synthesizer, run: sh sign; wc -l <list >sum, allowed_artifacts: sum}
END
cat >agent.sh <<'END'
sh sign "${ORCH_WORKER_ID:-final}/$ORCH_ROLE"
case $ORCH_ROLE.$ORCH_ATTEMPT in
builder.1) echo rough >draft; echo >stray; echo TASK_COMPLETE ;;
builder.2) orch signal handback The list needs a title; echo TASK_COMPLETE ;;
builder.3) echo final >draft; echo '{"type": "ready", "limitations": [{"reason": "no printer"}]}' ;;
adjudicator.*) printf 'apples\npears\n' >list; echo TASK_COMPLETE ;;
*) grep -q rough draft && echo '{"pass": false, "findings": [{"file": "draft", "line": 1, "summary": "It is rough"}]}' || echo 'Verdict: PASS' ;;
esac
END
echo old >name && : >list && save Start
git switch -qc topic && echo topic >topic && save Topic && git switch -q main
exits 0 orch phase run --no-land
echo '  - {id: late, run: sh sign; echo late >late, allowed_artifacts: late, depends_on: apples}' >>orch.yaml
save 'Add a worker'
exits 0 orch phase run
store

begin blocked 'A run in which one worker failed twice, so that another was skipped and nothing landed.' <<'END'
barrier_rules: {on_failure: block}
workers:
  - {id: good, run: sh sign; echo good >good, allowed_artifacts: good, verification: sh sign verify-good}
  - {id: bad, run: sh sign; echo bad >bad, allowed_artifacts: bad, verification: test -e ~/mended, max_attempts: 2}
  - {id: after, run: sh sign; cp bad after, allowed_artifacts: after, depends_on: bad}
END
save Start
exits 1 orch phase run
store

begin waiting "A run that waits for an answer, an approval and a review, after one of each and a person's fix." <<'END'
workers:
  - id: asks
    run: sh sign; grep -q Tabs! "$ORCH_PACKET" || exec orch signal blocked 'Tabs or spaces?'; grep -q Four! "$ORCH_PACKET" || exec orch signal blocked 'How wide?'; echo tabs >asks
    allowed_artifacts: asks
  - {id: allowed, approval: true, run: sh sign; echo allowed >allowed, allowed_artifacts: allowed}
  - {id: gated, approval: true, run: sh sign; echo gated >gated, allowed_artifacts: gated}
  - {id: read, review: human, run: sh sign; echo read >read, allowed_artifacts: read}
  - {id: unread, review: human, run: sh sign; echo unread >unread, allowed_artifacts: unread}
  - {id: fixed, run: sh sign; echo typo >fixed, allowed_artifacts: fixed}
  - {id: copy, run: sh sign; cp fixed copy, allowed_artifacts: copy, depends_on: fixed}
END
save Start
exits 4 orch phase run
exits 0 orch answer asks 'Tabs!'
exits 0 orch approve allowed
exits 0 orch approve read
dir=$(orch open fixed 2>/dev/null)
(cd "$dir" && echo by hand >fixed && save 'Fix the typo')
git worktree remove "$dir"
exits 4 orch phase run
store

begin proposed 'A run that was pushed for review, without gh.' <<'END'
land: pr
validate: sh sign validate
workers:
  - {id: a, run: sh sign; echo a >a, allowed_artifacts: a}
  - {id: b, run: sh sign; echo b >b, allowed_artifacts: b}
END
save Start
git init -q --bare ../origin && git remote add origin ../origin && git push -q origin main
exits 0 orch phase run
store

begin killed 'A run that was killed with one worker passed, one committed but not verified, one at work and one not started.' <<'END'
agent: mine
agents: {mine: {command: sh sign; echo line >>working; sh stall; echo TASK_COMPLETE}}
workers:
  - {id: done, run: sh sign; echo done >done, allowed_artifacts: done}
  - {id: checking, run: sh sign; echo checking >checking, allowed_artifacts: checking, verification: sh sign verify-checking; sh stall, depends_on: done}
  - {id: working, goal: Add a line, review: none, allowed_artifacts: working, depends_on: done}
  - {id: later, run: sh sign; cp working later, allowed_artifacts: later, depends_on: working}
END
echo 'while test -e ~/stall; do echo >~/stalled-$ORCH_WORKER_ID; sleep 0.1; done' >stall
save Start
touch ~/stall
orch phase run >/dev/null 2>&1 &
until test -e ~/stalled-checking && test -e ~/stalled-working; do sleep 0.1; done
sleep 1
kill -KILL $!
wait
rm ~/stall
store home/.local/state/orch repo/.git/worktrees

begin landing 'A run that was killed while it landed: the checkout has the files, and neither the index nor the branch has moved.' <<'END'
validate: sh sign validate
workers:
  - {id: a, run: sh sign; echo new >name, allowed_artifacts: name}
  - {id: b, run: sh sign; echo b >b, allowed_artifacts: b}
END
echo old >name && save Start
exits 0 orch phase run --no-land
printf '#!/bin/sh\n! test -e b || kill -KILL $(cat ~/pid)\n' >.git/hooks/post-index-change
chmod +x .git/hooks/post-index-change
exits 137 sh -c 'echo $$ >~/pid; exec orch land'
sleep 1
rm .git/hooks/post-index-change
store repo/.git/index.lock

begin undone 'A run that was undone. Before it landed, a file was in its way and a hook refused it.' <<'END'
merge: {history: linear, output_artifacts: report.md}
workers:
  - {id: a, run: sh sign; echo a >a, allowed_artifacts: a}
END
save Start
echo mine >a
exits 4 orch phase run
rm a
printf '#!/bin/sh\n! grep -q refs/heads/main\n' >.git/hooks/reference-transaction
chmod +x .git/hooks/reference-transaction
exits 2 orch land
rm .git/hooks/reference-transaction
exits 0 orch land
exits 0 orch undo
store

begin hooks "Hooks that were installed over a person's own, and an \`orch merge\`, which has no plan file, that stopped before landing." </dev/null
rm orch.yaml && mkdir .orch src
cat >.orch/config.yaml <<'END'
validate: sh sign validate
guard: {branches: [{match: agent/**, allowed_artifacts: src/}]}
END
echo start >src/start && save Start
for work in good:src/good also:src/also bad:secret; do
	git switch -qc "agent/${work%:*}" && echo work >"${work#*:}" && save "Write ${work#*:}" && git switch -q main
done
printf '#!/bin/sh\necho own-hook >>~/ledger\n' >.git/hooks/pre-push
chmod +x .git/hooks/pre-push
exits 0 orch hook install
git init -q --bare ../origin && git remote add origin ../origin && git push -q origin main
cd ../origin && git symbolic-ref HEAD refs/heads/main && exits 0 orch hook install --server && cd ../repo
exits 0 orch merge agent/good --no-land
store origin/hooks
