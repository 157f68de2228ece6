package storagetest

import (
	"encoding/json"
	"iter"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// freeForm are the members that may hold any JSON object.
const freeForm = storage.MemberNodeStates | storage.MemberVariables | storage.MemberChannels |
	storage.MemberMetadata | storage.MemberInputs

// droppable are the members that a query can drop, and that a harness declares.
const droppable = storage.Members(record.Droppable)

func eachMember(members storage.Members) iter.Seq[storage.Members] {
	return func(yield func(storage.Members) bool) {
		for rest := members; rest != 0 && yield(rest&-rest); {
			rest &= rest - 1
		}
	}
}

const (
	awkwardText = `it's "100%" \ <b>&amp; é 世界 😀`
	awkwardJSON = `{"id":9007199254740993,"ratio":0.1,"Key":"it's \"100%\" \\ <b>\n😀 ","key":null,"a.b":[[],{},false,""]}`
)

// fill gives run every optional member that the store keeps, with object in
// those that are free-form.
func (f *fixture) fill(run *storage.Run, parent tenant.RunID, object string) {
	// Each member differs, so that two columns cannot be swapped unseen.
	under := func(key string) json.RawMessage { return json.RawMessage(`{"` + key + `":` + object + `}`) }
	setters := map[storage.Members]func(){
		storage.MemberCompensationStatus: func() { run.CompensationStatus = "partial" },
		storage.MemberCurrentNodeID:      func() { run.CurrentNodeID = "step:Review_2" },
		storage.MemberStartedAt:          func() { run.StartedAt = f.at(10) },
		storage.MemberCompletedAt: func() {
			f.finish(run)
			run.CompletedAt = f.at(20)
		},
		storage.MemberAgent:           func() { run.Agent = &storage.Agent{ID: "writer", Name: awkwardText, ModelClass: "code"} },
		storage.MemberRunOrchestrator: func() { run.RunOrchestrator = &storage.Agent{ID: "planner", Version: "1.2.0"} },
		storage.MemberNodeStates:      func() { run.NodeStates = under("node") },
		storage.MemberVariables:       func() { run.Variables = under("variable") },
		storage.MemberChannels:        func() { run.Channels = under("channel") },
		storage.MemberError: func() {
			run.Error = &storage.RunError{Code: "node_failed", Message: awkwardText, Details: under("detail")}
		},
		storage.MemberEngineVersion: func() { run.EngineVersion = new(int64(0)) },
		storage.MemberTags:          func() { run.Tags = []string{"zeta", "a,b", awkwardText} },
		storage.MemberMetadata:      func() { run.Metadata = under("label") },
		storage.MemberConfigurable:  func() { run.Configurable = json.RawMessage(`{"version":1}`) },
		storage.MemberMetrics: func() {
			run.Metrics = &storage.Metrics{Cost: &storage.Cost{
				USD: "0.0125", Tokens: &storage.Tokens{Input: new(int64(1200)), Output: new(int64(0))}, Model: "small", DurationMs: new(int64(950)),
			}}
		},
		storage.MemberParentRunID: func() { run.ParentRunID = parent },
		storage.MemberInputs:      func() { run.Inputs = under("input") },
		storage.MemberExtensions:  func() { run.Extensions = under("example.kit") },
		storage.MemberLabels:      func() { f.label(run, "main") },
	}
	for member, set := range setters {
		if f.Members&member != 0 {
			set()
		}
	}
}

// absent stands for a member that an object lacks.
type absent struct{}

// difference returns the first path at which two parsed JSON values differ and
// what they hold there, or "". Numbers are compared by value unless spelling.
func difference(path string, got, want any, spelling bool) (at string, g, w any) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
				if at, g, w := difference(path+"."+key, member(got, key), member(want, key), spelling); at != "" {
					return at, g, w
				}
			}
			return "", nil, nil
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if at, g, w := difference(path+"["+strconv.Itoa(i)+"]", got[i], want[i], spelling); at != "" {
					return at, g, w
				}
			}
			return "", nil, nil
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && !spelling && sameNumber(got, want) {
			return "", nil, nil
		}
	}
	if reflect.DeepEqual(got, want) {
		return "", nil, nil
	}
	return path, got, want
}

func member(object map[string]any, key string) any {
	if v, ok := object[key]; ok {
		return v
	}
	return absent{}
}

func sameNumber(a, b json.Number) bool {
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return okX && okY && x.Cmp(y) == 0
}

func showJSON(v any) string {
	if v == (absent{}) {
		return "absent"
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it was parsed from JSON
	text := strings.TrimSpace(b.String())
	if runes := []rune(text); len(runes) > 100 {
		return string(runes[:100]) + "… (" + strconv.Itoa(len(text)) + " bytes)"
	}
	return text
}
