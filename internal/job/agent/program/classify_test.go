package program

import "testing"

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
		"could not parse line 500 of http://127.0.0.1:40123/v1, 429 tokens in": Failure,
	} {
		if got := classify(0, message).Kind; got != want {
			t.Errorf("%q: got %d, want %d", message, got, want)
		}
	}
}
