// Package remote runs jobs on other machines.
//
// The [Executor] pushes a job with its commits to a git remote, as an order. A
// [Machine] fetches it, runs it and pushes receipts, which hold the log, the
// result and its commits. All that passes between the two otherwise is a
// [Ticket] one way and [Progress] the other. The orch-temporal program carries
// those, so that orch need not link Temporal.
package remote

import (
	"github.com/orch/orch/internal/job"
)

// Protocol changes whenever programs of two releases could misread each other.
const Protocol = 1

// Ticket tells a machine where to find an order.
type Ticket struct {
	// Session is the run's id, made unique among coordinators.
	Session string `json:"session"`
	Job     job.ID `json:"job"`
	// Git is the git remote's name, or its URL less any credentials.
	Git string `json:"git"`
	// Key opens the order and its receipts, for whoever can also fetch them.
	Key []byte `json:"key"`
}

// Name is the same for each ticket to one job, and for no other.
func (t Ticket) Name() string { return t.Session + "/" + string(t.Job) }

// Progress is what a machine says of a job under way. One field is set.
type Progress struct {
	// Machine has taken the job.
	Machine string      `json:"machine,omitempty"`
	Report  *job.Report `json:"report,omitempty"`
	// Delivered is a message that the job's agent has got.
	Delivered job.MessageID `json:"delivered,omitempty"`
	// Receipt is the id of a receipt that has been pushed.
	Receipt string `json:"receipt,omitempty"`
}

// Hello is the first line of JSON that orch writes to `orch-temporal relay`. The
// answer is an [Event] that is Done; after that come [Request]s.
type Hello struct {
	Protocol  int    `json:"protocol"`
	Address   string `json:"address,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	TaskQueue string `json:"task_queue,omitempty"`
	// NeedMachine makes a queue that nobody serves an error.
	NeedMachine bool `json:"need_machine,omitempty"`
}

// Request asks for a job to be followed to its end, and first started unless it
// has been before. With Stop, it is ended instead of started.
type Request struct {
	Ticket Ticket `json:"ticket"`
	Stop   bool   `json:"stop,omitempty"`
	// Told only says that the git remote has a new message for the job.
	Told bool `json:"told,omitempty"`
}

// Event is a line of JSON that the relay writes.
type Event struct {
	// Name is that of the ticket; it is empty for Trouble.
	Name string `json:"name,omitempty"`
	Progress
	// Done marks the job's last event. Receipt is then the one that counts, or
	// empty if the job was stopped before it had one.
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
	// Trouble is something that the person should know, and that ends nothing.
	Trouble string `json:"trouble,omitempty"`
}
