package lines

// Keeps reports whether merged is made of the lines of both sides and no others.
// It must hold each side in order, less the lines of base that the other removed.
func Keeps(merged, base string, ours, theirs Side) bool {
	ending := EndingOf(base, ours.Text, theirs.Text)
	old, result := split(base, ending), split(merged, ending)
	a, b := ours.changes(ending), theirs.changes(ending)
	ourLines := surviving(old, a, b)
	if !inOrder(ourLines, result) || !inOrder(surviving(old, b, a), result) {
		return false
	}
	left := map[string]int{}
	for _, line := range ourLines {
		left[line]++
	}
	for _, c := range b {
		for _, line := range c.lines {
			left[line]++
		}
	}
	for _, line := range result {
		if left[line]--; left[line] < 0 {
			return false
		}
	}
	return true
}

// surviving returns old with own changes, and without the lines that other changes remove.
func surviving(old []string, own, other []change) []string {
	removed := make([]bool, len(old))
	for _, c := range other {
		for i := c.From; i < c.To; i++ {
			removed[i] = true
		}
	}
	var lines []string
	done := 0
	copyUpTo := func(end int) {
		for ; done < end; done++ {
			if !removed[done] {
				lines = append(lines, old[done])
			}
		}
	}
	for _, c := range own {
		copyUpTo(c.From)
		lines, done = append(lines, c.lines...), c.To
	}
	copyUpTo(len(old))
	return lines
}

func inOrder(part, whole []string) bool {
	for _, line := range whole {
		if len(part) > 0 && part[0] == line {
			part = part[1:]
		}
	}
	return len(part) == 0
}
