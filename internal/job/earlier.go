package job

// Earlier is the finished task that a follow-up goes on from. Its report is among the findings.
type Earlier struct {
	Worker string `json:"worker"`
	Goal   string `json:"goal"`
	Change
}
