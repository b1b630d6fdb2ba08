// Package agents holds only tests: orch with the real claude, codex and gemini
// programs, against a scripted model on loopback. `make tools` installs them.
package agents
