package program

import "testing"

func TestGeminiRetriesAreNoUsageLimit(t *testing.T) {
	const exhausted = "You have exhausted your capacity on this model. Your quota will reset after "
	if got := classify(0, "Attempt 1 failed: "+exhausted+"1s.. Retrying after 5782ms...").Kind; got != RateLimit {
		t.Errorf("a retry is of kind %d", got)
	}
	if got := classify(0, exhausted+"14h2m.").Kind; got != UsageLimit {
		t.Errorf("the end of a quota is of kind %d", got)
	}
}

func TestCodexFaultGoesByItsCode(t *testing.T) {
	for code, want := range map[string]FaultKind{
		`"serverOverloaded"`:   Outage,
		`"usageLimitExceeded"`: UsageLimit,
		`{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`: RateLimit,
		`{"httpConnectionFailed":{"httpStatusCode":401}}`:          SignIn,
		`"other"`: Failure,
		`null`:    Failure,
	} {
		if got := (codexError{Message: "words that say nothing", Code: []byte(code)}).fault().Kind; got != want {
			t.Errorf("%s: got %d, want %d", code, got, want)
		}
	}
}

func TestClassify(t *testing.T) {
	for message, want := range map[string]FaultKind{
		"Not logged in · Please run /login":                                    SignIn,
		"unexpected status 401 Unauthorized: nope":                             SignIn,
		`[API Error: {"error":{"code":400,"message":"API key not valid."}}]`:   SignIn,
		"exceeded retry limit, last status: 429 Too Many Requests":             RateLimit,
		"You've hit your usage limit. Try again at 5:10 PM.":                   UsageLimit,
		"status 429: You have exhausted your daily quota on this model.":       UsageLimit,
		"API Error: 529 Overloaded":                                            Outage,
		"Attempt 1 failed with status 503. Retrying with backoff...":           Outage,
		"Reconnecting... waiting for network (Connection failed)":              Outage,
		"API Error: 400 prompt is too long":                                    Failure,
		"Selected model is at capacity. Please try a different model.":         Outage,
		"Your workspace is out of credits. Add credits to continue.":           UsageLimit,
		"You hit your spend cap set in your workspace.":                        UsageLimit,
		"API Error: 429 You've hit your Opus limit · resets 3pm":               UsageLimit,
		"API Error: 429 You've hit your rate limit":                            RateLimit,
		"could not parse line 500 of http://127.0.0.1:40123/v1, 429 tokens in": Failure,
	} {
		if got := classify(0, message).Kind; got != want {
			t.Errorf("%q: got %d, want %d", message, got, want)
		}
	}
}
