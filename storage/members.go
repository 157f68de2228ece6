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
