#!/bin/sh
# Written by `orch hook install`. `orch hook uninstall` takes it away, and puts
# back the hook that was here before, which this one runs in the meantime.
hook=@HOOK@
orch=@ORCH@
state=${0%/*}/@STATE@
previous=${0%/*}/@PREVIOUS@

if [ "$hook" = reference-transaction ] && [ "$1" != prepared ]; then
	[ -x "$previous" ] && exec "$previous" "$@"
	exit 0
fi

input=$(cat)
# A hook need not read its input.
replay() { [ -z "$input" ] || printf '%s\n' "$input" 2>/dev/null; }

watched() {
	[ -r "$state/protected" ] || return 0
	while read -r pattern; do
		# shellcheck disable=SC2254 # it is meant as a pattern
		case $1 in $pattern) return 0 ;; esac
	done <"$state/protected"
	# A run that is newer than the list may have a target that it lacks.
	# shellcheck disable=SC3013 # every sh has -nt
	[ -n "$orch" ] && [ -d "$state/runs" ] && ! [ "$state/protected" -nt "$state/runs" ]
}

# Finds a move that orch has to see, and leaves it in $ref, $old and $new.
moves() {
	while read -r old new ref pushed_over; do
		[ "$hook" = pre-push ] && old=$pushed_over
		case $ref in refs/heads/*) ;; *) continue ;; esac
		case $new in "$old") continue ;; *[!0]*) ;; *) continue ;; esac
		[ "$hook" = pre-receive ] || watched "${ref#refs/heads/}" || continue
		case $hook:$old in *:*[!0]* | pre-*) return 0 ;; esac
		# Git gives no old value when it only packs a ref, either.
		old=$(git rev-parse --quiet --verify "$ref")
		[ "$old" = "$new" ] || return 0
	done <<END
$input
END
	return 1
}

# Without orch, only a commit that draws on no other branch is known to be safe.
ordinary() {
	[ "$hook" = reference-transaction ] && [ "$(git rev-parse "$new^@")" = "$old" ] &&
		[ -z "$(git for-each-ref --contains "$new")" ] && ! env | grep -q ^GITHEAD_ &&
		! [ -e "$(git rev-parse --git-path SQUASH_MSG)" ] &&
		! git rev-parse --quiet --verify CHERRY_PICK_HEAD >/dev/null
}

missing=$orch
[ -x "$orch" ] || orch=$(command -v orch)
if ! moves; then
	:
elif [ -n "$orch" ]; then
	replay | ORCH_HOOK_SCRIPT=1 "$orch" hook run "$hook" "$@" || exit
elif { [ "$hook" = pre-receive ] || [ "$ORCH_GUARD" != off ]; } && ! ordinary; then
	exec >&2
	echo "orch: refused to move ${ref#refs/heads/}: orch is neither at $missing nor on PATH."
	echo "Install it and run \`orch hook install\` again, or delete $0."
	[ "$hook" = pre-receive ] || echo "To go on this once, repeat the command with ORCH_GUARD=off."
	if env | grep -q "^GITHEAD_$new="; then
		git read-tree -m -u "$new" "$old" && echo "The fast-forward's files have been taken out again."
		git rev-parse --quiet --verify MERGE_AUTOSTASH >/dev/null && echo "To have your uncommitted work back, run: git merge --quit && git stash pop"
	elif [ -e "$(git rev-parse --git-path MERGE_HEAD)" ]; then
		echo "To take the refused work out of your index and files, run: git merge --abort"
	fi
	exit 1
fi

[ -x "$previous" ] || exit 0
replay | "$previous" "$@"
