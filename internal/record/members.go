package record

import (
	"iter"
	"math/bits"
	"reflect"
	"slices"
	"strings"
)

// NoCode is the code of an error of which a table has only the message. OpenWOP wants a
// code that it has not registered to have this form.
const NoCode = "listruns.failed"

// MaxTags is OpenWOP's limit for one run.
const MaxTags = 100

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
	Labels
	WorkflowName

	NumMembers
)

// Names are the members' keys in JSON. The field of storage.Run that has the
// same name, but for letter case, holds the member, and its type says how the
// member is written and read.
var Names = [NumMembers]string{
	CompensationStatus: "compensationStatus",
	CurrentNodeID:      "currentNodeId",
	StartedAt:          "startedAt",
	CompletedAt:        "completedAt",
	Agent:              "agent",
	RunOrchestrator:    "runOrchestrator",
	NodeStates:         "nodeStates",
	Variables:          "variables",
	Channels:           "channels",
	Error:              "error",
	EngineVersion:      "engineVersion",
	Tags:               "tags",
	Metadata:           "metadata",
	Configurable:       "configurable",
	Metrics:            "metrics",
	ParentRunID:        "parentRunId",
	Inputs:             "inputs",
	Extensions:         "extensions",
	Labels:             "labels",
	WorkflowName:       "workflowName",
}

// Named returns the set of the one member that has a key, or the empty set.
func Named(key string) uint32 {
	if id := slices.Index(Names[:], key); id >= 0 {
		return 1 << id
	}
	return 0
}

// Sets of members.
const (
	All uint32 = 1<<NumMembers - 1

	// Snapshot are the members that GET /runs shows. Browse shows all.
	Snapshot = All &^ (1<<Labels | 1<<WorkflowName)

	// Droppable are the members that a host or a request can leave out.
	Droppable = All &^ (1 << WorkflowName)

	// Bulky are the members that have no limit but that of a whole run.
	Bulky uint32 = 1<<NodeStates | 1<<Variables | 1<<Channels | 1<<Error | 1<<Metadata | 1<<Configurable | 1<<Inputs | 1<<Extensions

	// Damaged, among the omitted members, says that a run was rebuilt from its keys.
	Damaged uint32 = 1 << 31
)

// format returns the version of a record that uses these members.
func format(used uint32) byte {
	const inFormat1 = 1<<(Extensions+1) - 1
	if used&^inFormat1 != 0 {
		return 2
	}
	return 1
}

// Fields says which field of a struct holds each member. Run is storage.Run,
// which this package cannot import.
type Fields[Run any] struct{ index [NumMembers]int }

// FieldsOf finds the fields by their [Names]. It panics if one is missing.
func FieldsOf[Run any]() *Fields[Run] {
	fields := new(Fields[Run])
	for id, name := range Names {
		field, ok := reflect.TypeFor[Run]().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
		if !ok {
			panic("record: storage.Run has no field for the member " + name)
		}
		fields.index[id] = field.Index[0]
	}
	return fields
}

// Pointer returns a pointer to the field of a member.
func (f *Fields[Run]) Pointer(run *Run, id int) any {
	return reflect.ValueOf(run).Elem().Field(f.index[id]).Addr().Interface()
}

// Filled returns those of some members whose fields are not zero.
func (f *Fields[Run]) Filled(run *Run, among uint32) (filled uint32) {
	value := reflect.ValueOf(run).Elem()
	for id := range Each(among) {
		if !value.Field(f.index[id]).IsZero() {
			filled |= 1 << id
		}
	}
	return filled
}

// Each yields the ids of a set of members, in ascending order.
func Each(members uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := members & All; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros32(rest)) {
				return
			}
		}
	}
}
