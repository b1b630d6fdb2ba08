# Every hook of a worker's git. It refuses to move a ref that is not the
# worker's, and then runs the repository's own hook of the same name, or setup's.
# orch sets $guard, $own and $checkout above.

name=${0##*/}

refuse() {
	echo "orch: refused: $1 is shared with the user and other workers. A worker may move only its own branch; orch lands the work." >&2
	exit 1
}

mine() {
	[ "$1" = "refs/heads/$ORCH_BRANCH" ] || grep -qsxF -e "$1" "$ORCH_NEW_BRANCHES"
}

check_update() {
	case $2 in
	refs/heads/* | refs/tags/* | refs/orch/* | refs/stash) mine "$2" && return ;;
	*) return ;;
	esac
	if current=$(git rev-parse --quiet --verify "$2"); then
		[ "$current" = "$1" ] && return
	elif [ "${2#refs/heads/}" != "$2" ]; then
		# A new branch harms nobody, and is the worker's from now on.
		echo "$2" >>"$ORCH_NEW_BRANCHES" && return
	fi
	refuse "$2"
}

input=
if [ "$name" = reference-transaction ]; then
	while read -r old new ref; do
		input="$input$old $new $ref
"
		[ "$1" != prepared ] || check_update "$new" "$ref"
	done
fi

# A relative hooks directory that git ignores is absent from a worktree.
case $own in /*) ;; *) [ -d "$own" ] || own=$checkout/$own ;; esac
if [ ! -x "$own/$name" ] && [ -n "$ORCH_SETUP_HOOKS" ]; then
	own=$ORCH_SETUP_HOOKS
	# Or lefthook would install itself among the user's hooks.
	GIT_CONFIG_PARAMETERS="$GIT_CONFIG_PARAMETERS $ORCH_SETUP_HOOKS_PATH"
fi
[ -x "$own/$name" ] || exit 0

# The repository's hooks are the user's, and may stash.
GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS#"$guard"}
GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS# }
case $name in
reference-transaction) printf %s "$input" 2>/dev/null | "$own/$name" "$@" ;;
*) exec "$own/$name" "$@" ;;
esac
