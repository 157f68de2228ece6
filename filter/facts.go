package filter

import "time"

// Facts are all that a [Term] can ask about a run. The method Facts of
// storage.Run returns them.
type Facts struct {
	ID           string // the opaque part
	WorkflowID   string
	WorkflowName string // empty if it is the id
	Status       Status
	CreatedAt    time.Time
	StartedAt    time.Time // zero if the run has none
	CompletedAt  time.Time // likewise
	Labels       []Pair    // the run's own and the derived ones, without repeats
	Message      string    // of its error

	// Inputs and Metadata are JSON without spaces between its tokens, or nil.
	Inputs, Metadata []byte
}

// A Pair is one value of a label.
type Pair struct {
	Name, Value string
}
