package task

import "testing"

func TestAnIDIsTheFirstWordsThatSaySomething(t *testing.T) {
	for goal, want := range map[string]string{
		"Fix the login redirect, which loops":        "fix-login-redirect",
		"also add a test\nfor the redirect":          "add-test",
		"--force: don't drop ../cache.lock":          "force-dont-drop",
		"internationalisation localisation and more": "internationalisation",
		"исправить вход":                             "исправить-вход",
		"!!!":                                        "task",
		"the":                                        "task",
	} {
		if got := keywords(goal); got != want {
			t.Errorf("%q is called %q, want %q", goal, got, want)
		}
	}
}
