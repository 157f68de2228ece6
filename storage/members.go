package storage

import (
	"strings"

	"github.com/listruns/listruns/internal/record"
)

// Members is a set of a run's optional members. A member is a key of its JSON.
type Members uint32

// The optional members, to be combined with |.
const (
	MemberCompensationStatus Members = 1 << record.CompensationStatus
	MemberCurrentNodeID      Members = 1 << record.CurrentNodeID
	MemberStartedAt          Members = 1 << record.StartedAt
	MemberCompletedAt        Members = 1 << record.CompletedAt
	MemberAgent              Members = 1 << record.Agent
	MemberRunOrchestrator    Members = 1 << record.RunOrchestrator
	MemberNodeStates         Members = 1 << record.NodeStates
	MemberVariables          Members = 1 << record.Variables
	MemberChannels           Members = 1 << record.Channels
	MemberError              Members = 1 << record.Error
	MemberEngineVersion      Members = 1 << record.EngineVersion
	MemberTags               Members = 1 << record.Tags
	MemberMetadata           Members = 1 << record.Metadata
	MemberConfigurable       Members = 1 << record.Configurable
	MemberMetrics            Members = 1 << record.Metrics
	MemberParentRunID        Members = 1 << record.ParentRunID
	MemberInputs             Members = 1 << record.Inputs
	MemberExtensions         Members = 1 << record.Extensions

	// MemberLabels is a run's own labels, which browse shows beside the snapshot.
	MemberLabels Members = 1 << record.Labels

	// AllMembers are all of the above, and the workflow's name. No list drops that.
	// To drop all but the labels, use AllMembers &^ MemberLabels.
	AllMembers = Members(record.All)
)

var memberFields = record.FieldsOf[Run]()

// String returns the members' names in JSON, separated by commas.
func (m Members) String() string {
	var names []string
	for id := range record.Each(uint32(m)) {
		names = append(names, record.Names[id])
	}
	return strings.Join(names, ", ")
}
