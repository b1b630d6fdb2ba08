package tasklist

import "testing"

func TestATaskBehindAnOddBulletIsNotLostInSilence(t *testing.T) {
	t.Parallel()
	for _, bullet := range []string{"–", "\u200b-", "\x1b[32m-"} {
		list := read(t, "- [x] T1 Write a/a.py\n"+bullet+" [ ] T2 Write a/b.py\n- [ ] T3 Write a/c.py")
		if len(list.Warnings) != 1 || list.Warnings[0].Line != 2 {
			t.Errorf("%q: got the warnings %v, want one on line 2", bullet, list.Warnings)
		}
	}
}
