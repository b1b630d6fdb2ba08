// Package secret finds the values that must not be published, and hides them.
package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/orch/orch/internal/text"
)

// Secret is a value to hide.
type Secret struct {
	Value string `json:"value"`
	// Source tells a person which value is meant, such as "API_KEY in .env".
	// It is empty for what the person wrote out for a worker to use.
	Source string `json:"source,omitempty"`
}

// shortest is the length below which masking a value would garble ordinary text.
const shortest = 8

var (
	secretName = text.Pattern(`(PASSWORD|PASSWD|PASSPHRASE|TOKEN|SECRET|APIKEY|SSHPASS|_PWD|(^|_)(KEY|PASS|PAT|PW|AUTH|CREDENTIALS?))` +
		`(_?\d+|_(BASE|B64|BASE64|VALUE|PROD|PRODUCTION|STAGING|DEV|TEST|LIVE))*$`)
	// ordinaryName is for keys that open nothing, and for what is made to be published.
	ordinaryName = text.Pattern(`^GIT_CONFIG_KEY_|(^|_)(CACHE|SORT|PRIMARY|FOREIGN|PARTITION|ROUTING|PUBLIC|PUBLISHABLE)_KEY$`)
	// forBrowsers fits the names whose values a bundler puts into the page, and
	// confidential those that were not meant for that all the same.
	forBrowsers  = text.Pattern(`^((NEXT_|NUXT_|EXPO_)?PUBLIC|VITE|REACT_APP|VUE_APP|NG_APP|GATSBY|STORYBOOK)_`)
	confidential = text.Pattern(`SECRET|PASS|PRIVATE`)
	camelHump    = text.Pattern(`([a-z0-9])([A-Z])`)

	// standIn fits a reference to a value, a blank to fill in, a range of versions, or a well-known default.
	standIn = text.Pattern(`(?i)^(\$\{.*\}|\$\(.*\)|\$(?-i:[A-Z_][A-Z0-9_]*)|\{.*\}|<.*>|%[a-z]|%\w+%|.*\*\*\*\{.*|\*+|x+|your[-_ ].*|[~^]?\d+\.\d+\.\d+(-[\w.]+)?|` +
		`pass|password|secret|postgres|change[-_]?(me|it)|example|placeholder|disabled|required|optional|undefined|development|production|localhost)$`)
	filePath = text.Pattern(`^(~|\.\.?)?(/[\w.@-]+)+/?$`)
	word     = text.Pattern(`\w+`)

	userInfo      = text.Pattern(`://[^` + endsUserInfo + `]{1,500}@`)
	urlParameter  = text.Pattern(`[?&;]([\w-]+)=([^\s&;#"']+)`)
	commandOption = text.Pattern(`(?:^|[\s;(])(?:--([\w-]+)|([A-Z][A-Z0-9_]*))=("[^"]*"|'[^']*'|[^\s;&|)]+)`)
	longWord      = text.Pattern(`[\w-]*[A-Za-z0-9]{16}[\w-]*`)
)

// endsUserInfo lists, for a character class, what a URL cannot hold before its host.
const endsUserInfo = `\s/?#"'<>`

// LooksSecret reports whether a variable or a setting has the name of a secret.
func LooksSecret(name string) bool {
	name = asVariable(name)
	return secretName().MatchString(name) && !ordinaryName().MatchString(name) && !isPublic(name)
}

func isPublic(variable string) bool {
	return forBrowsers().MatchString(variable) && !confidential().MatchString(variable)
}

// asVariable spells authToken and auth-token as AUTH_TOKEN.
func asVariable(name string) string {
	name = camelHump().ReplaceAllString(name, "${1}_$2")
	return strings.ToUpper(strings.ReplaceAll(strings.ReplaceAll(name, "-", "_"), ".", "_"))
}

// InEnv finds the secrets in a list of NAME=VALUE pairs.
func InEnv(env []string) []Secret {
	var found []Secret
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		found = append(found, from(name, inSetting(name, value))...)
	}
	return found
}

// InCommand finds the secrets that a command or other text spells out: in a URL,
// as NAME=VALUE or as --name=value.
func InCommand(command string) []Secret {
	values := inURLs(command)
	if strings.Contains(command, "=") {
		for _, m := range commandOption().FindAllStringSubmatch(command, -1) {
			values = append(values, inSetting(m[1]+m[2], strings.Trim(m[3], `"'`))...)
		}
	}
	return from("", values)
}

// InAnswer is [InCommand] for a person's answer, in which a token may stand alone.
func InAnswer(answer string) []Secret {
	tokens := slices.DeleteFunc(longWord().FindAllString(answer, -1), func(w string) bool { return !looksGenerated(w) })
	return append(InCommand(answer), from("", tokens)...)
}

// InWords is [InAnswer] for the worker to which the words are said: it must not commit their passwords either.
func InWords(words string) []Secret {
	secrets := InAnswer(words)
	for _, s := range InCommand(words) {
		secrets = append(secrets, Secret{Value: s.Value, Source: "a password from an answer or a message"})
	}
	return secrets
}

// from makes secrets of those values that can be one.
func from(source string, values []string) []Secret {
	var secrets []Secret
	for _, value := range values {
		if utf8.RuneCountInString(value) >= shortest && !standIn().MatchString(value) {
			secrets = append(secrets, Secret{Value: value, Source: source})
		}
	}
	return secrets
}

func inSetting(name, value string) []string {
	values := slices.Concat(inURLs(value), privateKeyLines(value))
	if len(value) >= shortest && LooksSecret(name) && (!filePath().MatchString(value) || looksGenerated(value)) {
		values = append(values, value)
	}
	return values
}

// inURLs returns the passwords and tokens of the URLs in s, also as decoded.
func inURLs(s string) []string {
	if !strings.Contains(s, "://") {
		return nil
	}
	var values []string
	for _, info := range userInfo().FindAllString(s, -1) {
		password := passwordOf(info)
		values = append(values, password)
		if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
			values = append(values, decoded)
		}
	}
	for _, m := range urlParameter().FindAllStringSubmatch(s, -1) {
		if LooksSecret(m[1]) {
			values = append(values, m[2])
		}
	}
	return values
}

// passwordOf returns the secret part of "://user:password@", if it has one.
func passwordOf(info string) string {
	user, password, _ := strings.Cut(info[len("://"):len(info)-1], ":")
	switch {
	case strings.Contains(info, masked):
		return ""
	case (password == "" || password == "x-oauth-basic") && looksGenerated(user):
		return user
	case password == user || standIn().MatchString(password):
		return ""
	}
	return password
}

// looksGenerated reports whether s has a long word that mixes letters and digits.
func looksGenerated(s string) bool {
	return slices.ContainsFunc(word().FindAllString(s, -1), func(w string) bool {
		digits := 0
		for _, r := range w {
			if unicode.IsDigit(r) {
				digits++
			}
		}
		return len(w) >= 12 && digits >= 3 && strings.ContainsFunc(w, unicode.IsLetter)
	})
}
