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
func (r *Run) field(id int) any {
	switch id {
	case record.CompensationStatus:
		return &r.CompensationStatus
	case record.CurrentNodeID:
		return &r.CurrentNodeID
	case record.StartedAt:
		return &r.StartedAt
	case record.CompletedAt:
		return &r.CompletedAt
	case record.Agent:
		return &r.Agent
	case record.RunOrchestrator:
		return &r.RunOrchestrator
	case record.NodeStates:
		return &r.NodeStates
	case record.Variables:
		return &r.Variables
	case record.Channels:
		return &r.Channels
	case record.Error:
		return &r.Error
	case record.EngineVersion:
		return &r.EngineVersion
	case record.Tags:
		return &r.Tags
	case record.Metadata:
		return &r.Metadata
	case record.Configurable:
		return &r.Configurable
	case record.Metrics:
		return &r.Metrics
	case record.ParentRunID:
		return &r.ParentRunID
	case record.Inputs:
		return &r.Inputs
	case record.Extensions:
		return &r.Extensions
	case record.Labels:
		return &r.Labels
	}
	return &r.WorkflowName
}

// used returns the optional members that r has. Asking each of the fields by its
// type would be a sixth of encoding a run.
func (r *Run) used() (m Members) {
	for id, used := range [record.NumMembers]bool{
		r.CompensationStatus != "", r.CurrentNodeID != "", !r.StartedAt.IsZero(), !r.CompletedAt.IsZero(), r.Agent != nil, r.RunOrchestrator != nil,
		len(r.NodeStates) > 0, len(r.Variables) > 0, len(r.Channels) > 0, r.Error != nil, r.EngineVersion != nil, r.Tags != nil, len(r.Metadata) > 0,
		len(r.Configurable) > 0, r.Metrics != nil, !r.ParentRunID.IsZero(), len(r.Inputs) > 0, len(r.Extensions) > 0, len(r.Labels) > 0, r.WorkflowName != "",
	} {
		if used {
			m |= 1 << id
		}
	}
	return m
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
