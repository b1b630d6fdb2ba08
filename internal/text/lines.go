package text

import "bytes"

// LineWriter hands over what is written to it line by line.
type LineWriter struct {
	Limit int
	// Line gets a line's size and its first Limit bytes, which last until it returns.
	Line func(start []byte, size int)

	held []byte
	size int
}

func (w *LineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.size += len(part)
		w.held = append(w.held, part[:min(len(part), w.Limit-len(w.held))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			w.Flush()
		}
	}
	return len(p), nil
}

// Flush hands over a last line that has no newline.
func (w *LineWriter) Flush() {
	if w.size > 0 {
		w.Line(w.held, w.size)
	}
	w.held, w.size = w.held[:0], 0
}
