package storage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/ident"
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

	// AllMembers are all of the above: those of an OpenWOP snapshot.
	AllMembers = Members(record.Snapshot)

	// MemberLabels is a run's own labels, which browse shows beside the snapshot.
	MemberLabels Members = 1 << record.Labels
)

// field returns a pointer to the field of an optional member. Encoding and
// decoding go by its type.
func (r *Run) field(id int) any { return r.fields()[id] }

func (r *Run) fields() [record.NumMembers]any {
	return [...]any{
		&r.CompensationStatus, &r.CurrentNodeID, &r.StartedAt, &r.CompletedAt, &r.Agent, &r.RunOrchestrator,
		&r.NodeStates, &r.Variables, &r.Channels, &r.Error, &r.EngineVersion, &r.Tags, &r.Metadata,
		&r.Configurable, &r.Metrics, &r.ParentRunID, &r.Inputs, &r.Extensions, &r.Labels, &r.WorkflowName,
	}
}

// ParseMembers returns the optional members that have these names in JSON.
func ParseMembers(names ...string) (Members, error) {
	var set Members
	for _, name := range names {
		i := slices.Index(record.Names[:record.WorkflowName], name)
		if i < 0 {
			return 0, fmt.Errorf("%s is not one of the optional members: %s", ident.Quote(name), AllMembers|MemberLabels)
		}
		set |= 1 << i
	}
	return set, nil
}

// String returns the members' names in JSON, separated by commas.
func (m Members) String() string {
	var names []string
	for i, name := range record.Names {
		if m&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
