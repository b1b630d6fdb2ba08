package secret

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/orch/orch/internal/text"
)

// largestFile is the size past which a file is data, and not settings.
const largestFile = 256 << 10

var (
	installed  = text.Pattern(`(^|/)(node_modules|site-packages|vendor|target|\.?venv)/`)
	sourceCode = text.Pattern(`\.([cm]?[jt]sx?|py|rb|php|go|java|kt|swift|cs|rs)$`)
	// setting fits NAME=value, name: value and "name": "value".
	setting = text.Pattern(`([\w.-]+)["']?[ \t]*(?:=>|[:=])[ \t]*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"'{\[/:][^\r\n]*|/[^/\s][^\r\n]*)`)
	// unnamed fits a password that follows no = sign, in .netrc and in .pgpass.
	unnamed    = text.Pattern(`(?m)(?:^|\s)password\s+("[^"\n]+"|\S+)|^(?:[^:\s]+:)(?:\d+|\*):(?:[^:\n]+:){2}([^\r\n]+)`)
	escaped    = text.Pattern(`\\(.)`)
	comment    = text.Pattern(`\s+#.*`)
	privateKey = text.Pattern(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END`)
	keyLine    = text.Pattern(`[A-Za-z0-9+/=]{40,}`)

	// label fits the names of values that may look generated, and yet only name something.
	label   = text.Pattern(`(^|_)(PUBLIC|PUBLISHABLE)_|(^|_)(ID|NAME|USER|USERNAME|HOST|DB|DATABASE|BUCKET|PROJECT|SHA|COMMIT|VERSION)$`)
	address = text.Pattern(`^([a-z][\w+.-]*://[^/?\s]*|[\w.@+-]+\.[a-z]+(:\d+)?$|[~.]*/.*)`)
)

// InFiles finds the secrets in the files at paths under root. A file that cannot
// be read has none, since no worker can read it either.
func InFiles(root string, paths []string) []Secret {
	var found []Secret
	for _, name := range paths {
		if !installed().MatchString(name) {
			found = append(found, inFile(name, readSettings(filepath.Join(root, name)))...)
		}
	}
	return found
}

// readSettings returns the content of a small file of text, or else "".
func readSettings(name string) string {
	if info, _ := os.Stat(name); info == nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return ""
	}
	content, _ := os.ReadFile(name)
	if bytes.IndexByte(content, 0) >= 0 {
		return ""
	}
	return string(content)
}

func inFile(name, content string) []Secret {
	file := text.Path(name)
	found := from("a password in "+file, inURLs(content))
	found = append(found, from("the private key in "+file, privateKeyLines(content))...)
	if words := strings.Fields(content); len(words) == 1 && !strings.ContainsAny(strings.TrimRight(words[0], "="), "=:") &&
		(looksGenerated(words[0]) || LooksSecret(path.Base(name))) {
		return append(found, from("the content of "+file, words)...)
	}
	if strings.Contains(name, "netrc") || strings.Contains(name, "pgpass") {
		for _, m := range unnamed().FindAllStringSubmatch(content, -1) {
			spelt := strings.Trim(m[1], `"`) + m[2]
			found = append(found, from("a password in "+file, []string{spelt, escaped().ReplaceAllString(spelt, "$1")})...)
		}
	}
	isEnv, isCode := strings.Contains(path.Base(name), ".env"), sourceCode().MatchString(name)
	for _, m := range setting().FindAllStringSubmatch(content, -1) {
		key := m[1]
		value, quoted := unquote(m[2])
		if isCode && !quoted || key == "key" { // an expression, or the name in a pair
			continue
		}
		values := inSetting(key, value)
		if variable := asVariable(key); isEnv && !label().MatchString(variable) && !isPublic(variable) && looksGenerated(address().ReplaceAllString(value, "")) {
			values = append(values, value)
		}
		found = append(found, from(key+" in "+file, values)...)
	}
	return found
}

func unquote(value string) (_ string, quoted bool) {
	if value[0] == '"' || value[0] == '\'' {
		return value[1 : len(value)-1], true
	}
	return strings.TrimSpace(comment().ReplaceAllString(value, "")), false
}

// privateKeyLines returns the lines of the PEM keys in s, so that a key is found
// however it is indented or its line breaks are spelt.
func privateKeyLines(s string) []string {
	var lines []string
	for _, m := range privateKey().FindAllStringSubmatch(strings.ReplaceAll(s, `\n`, "\n"), -1) {
		lines = append(lines, keyLine().FindAllString(m[1], -1)...)
	}
	return lines
}
