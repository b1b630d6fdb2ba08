package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Count is "1 file" or "1,200 files", for a noun that takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(int64(n)) + " " + noun + "s"
}

// Number writes n with thousands separators.
func Number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Duration writes d about as precisely as a person cares: 40ms, 2.5s, 3m07s, 1h02m.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Bytes writes a size in decimal units: 512 B, 1.5 kB, 10.0 MB.
func Bytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size, units := float64(n)/1000, "kMGTPE"
	for size >= 999.95 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

// Dollars writes a cost in cents, or finer if that would read as nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// ShortID abbreviates a git object id.
func ShortID(id string) string { return id[:min(len(id), 7)] }

// List joins items with commas. Beyond limit items, it counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), Number(int64(len(items)-limit)))
}

// Each describes each item, as a text or a row of texts. The result is never nil.
func Each[T, D any](items []T, describe func(T) D) []D {
	described := make([]D, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

// Distinct joins lists, and keeps the first of equal entries. With none it is nil.
func Distinct(lists ...[]string) (joined []string) {
	seen := map[string]bool{}
	for _, list := range lists {
		for _, value := range list {
			if !seen[value] {
				joined, seen[value] = append(joined, value), true
			}
		}
	}
	return joined
}

// NonEmpty returns the parts that are not empty.
func NonEmpty(parts ...string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// Fence lengthens a Markdown fence of backticks until s cannot close it.
func Fence(s, fence string) string {
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence
}

// After is s after a label, or "" if s is.
func After(label, s string) string {
	if s == "" {
		return ""
	}
	return label + s
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(NonEmpty(parts...), separator)
}

// Paths is [List] for paths, each spelt by [Path].
func Paths(paths []string, limit int) string { return List(Each(paths, Path), limit) }
