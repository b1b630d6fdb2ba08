package program

import (
	"slices"
	"strconv"
	"strings"

	"github.com/orch/orch/internal/text"
)

var statusInText = text.Pattern(`(?i)\b(?:status|code|http|error)\b[^0-9a-z]{1,6}([45]\d\d)\b`)

// limitReached matches Claude Code's words for an allowance, of whichever name, that is used up.
var limitReached = text.Pattern(`(?i)\bhit your (?:[\w.-]+ ){0,3}limit\b`)

// classify says what kind of fault an agent's error is. status is the HTTP
// status, or 0: most agents give only text.
func classify(status int, message string) Fault {
	if match := statusInText().FindStringSubmatch(message); status == 0 && match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	lower := strings.ToLower(message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	kind := Failure
	switch {
	case says("retrying after") && says("exhausted your capacity", "quota"): // Gemini CLI retries only what passes soon
		kind = RateLimit
	case limitReached().MatchString(message) && !says("rate limit"),
		says("usage limit", "usage_limit", "out of credits", "spend cap", "session limit", "weekly limit", "hour limit", "daily quota",
			"exhausted your capacity", "insufficient_quota", "quota exceeded. check", "credit balance"):
		kind = UsageLimit
	case status == 401, status == 403,
		says("not logged in", "invalid api key", "api key not valid", "api_key_invalid", "authentication_failed", "authentication required",
			"auth method", "sign in again", "must specify the gemini_api_key"):
		kind = SignIn
	case status == 429, says("rate limit", "rate_limit", "too many requests", "resource_exhausted"):
		kind = RateLimit
	case status >= 500,
		says("overloaded", "high demand", "at capacity", "server_error", "econnrefused", "econnreset", "enotfound", "etimedout", "connection refused",
			"connection error", "unable to connect", "fetch failed", "waiting for network", "stream disconnected", "error sending request"):
		kind = Outage
	}
	return Fault{kind, message}
}
