package job

// MessageID names a message within its run.
type MessageID string

// Message is something said to a worker after its task was written.
type Message struct {
	ID   MessageID `json:"id"`
	Text string    `json:"text"`
	// Notice marks news that is not worth stopping an agent for, or starting one again.
	Notice bool `json:"notice,omitempty"`
}

// Conversation names an agent's conversation, so that its program can go on with it.
type Conversation struct {
	// Agent is the agent's name in the plan.
	Agent string `json:"agent"`
	// ID is the program's own name for the conversation.
	ID string `json:"id"`
}
