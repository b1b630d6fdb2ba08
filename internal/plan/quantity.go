package plan

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Size is a number of bytes.
type Size int64

// Duration is a length of time that is written as text, such as "30m".
type Duration time.Duration

// String leaves out the units that are zero: "30m", not "30m0s".
func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Beyond Go's own form, it
// reads spaces and the units' names, as in "1 hour 30 min".
func (d *Duration) UnmarshalText(text []byte) error {
	if parsed, err := time.ParseDuration(string(text)); err == nil {
		*d = Duration(parsed) // as a journal has it for every worker
		return nil
	}
	short := strings.NewReplacer(
		"hours", "h", "hour", "h", "hrs", "h", "hr", "h",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"seconds", "s", "second", "s", "secs", "s", "sec", "s", " ", "",
	).Replace(strings.ToLower(string(text)))
	parsed, err := time.ParseDuration(short)
	if err == nil {
		*d = Duration(parsed)
		return nil
	}
	if _, err := parseNumber(short); err == nil {
		return fmt.Errorf("%s has no unit: write %[1]ss, %[1]sm or %[1]sh", short)
	}
	return fmt.Errorf("%s is not a duration: write it as 90s, 30m or 2h", quote(string(text)))
}

// parseSize reads kB, MB and GB as powers of 1000, and KiB, MiB and GiB of 1024.
func parseSize(text string) (Size, error) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	factor, known := map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}[strings.TrimSuffix(strings.ToLower(text[len(digits):]), "b")]
	number, err := parseNumber(digits)
	if err != nil || !known || number*factor > maxExact {
		return 0, fmt.Errorf("%s is not a size: write it as 500kB, 100MB or 2GiB", quote(text))
	}
	return Size(math.Round(number * factor)), nil
}

// maxExact is the greatest whole number that every JSON reader holds exactly.
const maxExact = 1 << 53

// parseNumber reads a decimal number that is not negative. A comma is refused,
// since 1,500 is two different numbers depending on who wrote it.
func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	switch {
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%s has a comma: write the number as 1500 or 1.5", quote(text))
	case err != nil || math.IsNaN(number):
		return 0, fmt.Errorf("%s is not a number", quote(text))
	case number < 0:
		return 0, fmt.Errorf("%s is negative", quote(text))
	case number > maxExact:
		return 0, fmt.Errorf("%s is too large", quote(text))
	}
	return math.Abs(number), nil // not -0
}

func parseWhole(text string) (int, error) {
	number, err := parseNumber(text)
	if err == nil && number != math.Trunc(number) {
		err = fmt.Errorf("%s is not a whole number", quote(text))
	}
	return int(number), err
}

func parseRatio(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	ratio, err := parseNumber(digits)
	if percent {
		ratio /= 100
	}
	if err == nil && ratio > 1 {
		err = fmt.Errorf("%s is more than all: write a share from 0 to 1, as in 0.6 or 60%%", quote(text))
	}
	return ratio, err
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", quote(text))
}
