package program

import (
	"encoding/json"
	"os"
)

// input writes lines of JSON to a running program, in order. No call waits for
// the program to read. Its methods are for one goroutine at a time.
type input struct {
	pipe *os.File
	// idle is closed once all that was asked for so far is done.
	idle chan struct{}
}

func (in *input) then(act func()) {
	earlier, done := in.idle, make(chan struct{})
	in.idle = done
	go func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		act()
	}()
}

// send ignores a program that has gone, since its exit status says more.
func (in *input) send(message any) {
	in.then(func() { _ = json.NewEncoder(in.pipe).Encode(message) })
}

func (in *input) close() { in.then(func() { _ = in.pipe.Close() }) }
