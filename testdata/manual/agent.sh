# Stands in for the agent in the manual's examples. Its argument is the agent's name.
asked() { grep -qi "$1" "$ORCH_PROMPT"; }
ready() { printf '{"type": "ready", "summary": "%s", "commit_message": "%s"}\n' "$1." "$1"; }
redirect_to() { printf 'export function afterLogin(request) {\n  return redirect(%s);\n}\n' "$1" >src/login.js; }

sleep "${AGENT_PAUSE:-0}"
if [ "$ORCH_ROLE" = explorer ]; then
	ready 'Nothing is wrong'
elif [ "$ORCH_ROLE" = synthesizer ]; then
	echo 'Sleep helps.' >RESEARCH/sleep-and-memory/synthesis.md
	ready 'Sum up the studies'
elif [ "$ORCH_ROLE" != builder ]; then
	echo 'Verdict: PASS'
elif asked 'sleep and memory'; then
	notes=RESEARCH/sleep-and-memory/runs/$ORCH_RUN_ID/workers/$ORCH_WORKER_ID
	mkdir -p "$notes" && echo 'One study.' >"$notes/notes.md"
	ready 'List the studies'
elif asked 'own site'; then
	redirect_to 'localPath(request.query.next)'
	ready 'Return only to pages of this site'
elif asked 'add a test'; then
	echo 'test("returns to the page", returnsToNext);' >tests/login.test.js
	ready 'Test the redirect after login'
elif asked 'login redirect'; then
	redirect_to 'request.query.next ?? "/"'
	ready 'Return to the requested page after login'
elif asked 'CSV encoder'; then
	mkdir -p src/export && echo 'export const encode = (rows) => rows.join("\n");' >src/export/csv.js
	ready 'Add a CSV encoder'
elif asked 'cache'; then
	echo 'export const cache = new Map();' >src/cache.js
	[ "$1" = claude ] || echo 'export const limit = 1000;' >>src/cache.js
	ready 'Cache the prices'
fi
