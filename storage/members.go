package storage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
)

// Members is a set of a snapshot's optional members.
type Members uint32

// The optional members, to be combined with |.
const (
	MemberCompensationStatus Members = 1 << iota
	MemberCurrentNodeID
	MemberStartedAt
	MemberCompletedAt
	MemberAgent
	MemberRunOrchestrator
	MemberNodeStates
	MemberVariables
	MemberChannels
	MemberError
	MemberEngineVersion
	MemberTags
	MemberMetadata
	MemberConfigurable
	MemberMetrics
	MemberParentRunID
	MemberInputs
	MemberExtensions

	AllMembers Members = 1<<iota - 1
)

// members returns the optional members whose fields are set.
func (r *Run) members() Members {
	return MemberCompensationStatus.when(r.CompensationStatus != "") |
		MemberCurrentNodeID.when(r.CurrentNodeID != "") |
		MemberStartedAt.when(!r.StartedAt.IsZero()) |
		MemberCompletedAt.when(!r.CompletedAt.IsZero()) |
		MemberAgent.when(r.Agent != nil) |
		MemberRunOrchestrator.when(r.RunOrchestrator != nil) |
		MemberNodeStates.when(len(r.NodeStates) > 0) |
		MemberVariables.when(len(r.Variables) > 0) |
		MemberChannels.when(len(r.Channels) > 0) |
		MemberError.when(r.Error != nil) |
		MemberEngineVersion.when(r.EngineVersion != nil) |
		MemberTags.when(r.Tags != nil) |
		MemberMetadata.when(len(r.Metadata) > 0) |
		MemberConfigurable.when(len(r.Configurable) > 0) |
		MemberMetrics.when(r.Metrics != nil) |
		MemberParentRunID.when(!r.ParentRunID.IsZero()) |
		MemberInputs.when(len(r.Inputs) > 0) |
		MemberExtensions.when(len(r.Extensions) > 0)
}

func (m Members) when(set bool) Members {
	if set {
		return m
	}
	return 0
}

// ParseMembers returns the optional members that have these names in JSON.
func ParseMembers(names ...string) (Members, error) {
	var set Members
	for _, name := range names {
		i := slices.Index(record.Names[:], name)
		if i < 0 {
			return 0, fmt.Errorf("%s is not one of the optional members: %s", ident.Quote(name), AllMembers)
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
