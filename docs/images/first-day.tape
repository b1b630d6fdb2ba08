# The README's animation. `make recording` runs this with orch on PATH, and a script as the agent.
Output docs/images/first-day.gif
Set Shell bash
Set FontSize 15
Set Width 980
Set Height 560
Set Padding 16
Set Framerate 10
Set TypingSpeed 40ms

Hide
Type "start=$PWD/testdata/manual/start.sh; export HOME=$(mktemp -d) AGENT_PAUSE=1.5 PS1='$ ' PAGER=cat; unset XDG_CONFIG_HOME XDG_STATE_HOME" Enter
Type "git config --global user.name You; git config --global user.email you@example.com" Enter
Type "mkdir ~/shop; cd ~/shop; sh $start; clear; echo ready" Enter
Wait+Screen /(?m)^ready/
Type "clear" Enter
Sleep 1s
Show

Type `orch run "fix the login redirect"` Sleep 400ms Enter
Wait+Screen@60s /ready to land/
Sleep 3s
Type "orch review" Sleep 400ms Enter
Sleep 4s
Type "orch land" Sleep 400ms Enter
Sleep 1s
Sleep 4s
