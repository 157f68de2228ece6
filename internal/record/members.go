package record

// The ids of the optional members. An id is a bit in stored runs, so it never
// changes, and a new member takes the next.
const (
	CompensationStatus = iota
	CurrentNodeID
	StartedAt
	CompletedAt
	Agent
	RunOrchestrator
	NodeStates
	Variables
	Channels
	Error
	EngineVersion
	Tags
	Metadata
	Configurable
	Metrics
	ParentRunID
	Inputs
	Extensions

	// These are no part of a snapshot; only an item of browse shows them.
	Labels
	WorkflowName

	NumMembers
)

// Names are the members' keys in JSON, by id.
var Names = [NumMembers]string{
	"compensationStatus", "currentNodeId", "startedAt", "completedAt", "agent", "runOrchestrator",
	"nodeStates", "variables", "channels", "error", "engineVersion", "tags", "metadata",
	"configurable", "metrics", "parentRunId", "inputs", "extensions", "labels", "workflowName",
}

// Sets of members.
const (
	All      uint32 = 1<<NumMembers - 1
	Snapshot uint32 = 1<<Labels - 1

	// Damaged, among the omitted members, says that a run was rebuilt from its keys.
	Damaged uint32 = 1 << 31
)

// format returns the version of a record that uses these members.
func format(used uint32) byte {
	if used&^Snapshot != 0 {
		return 2
	}
	return 1
}
