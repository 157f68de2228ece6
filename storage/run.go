package storage

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/tenant"
)

// Limits of one run.
const (
	MaxRunSize   = 8 << 20 // bytes, encoded
	MaxRunDepth  = 256     // levels of JSON, counting the snapshot itself
	MaxTieKeyLen = 1024    // bytes

	MaxLabelValues = 64 // of a run's own labels, in all
)

// A Run is an OpenWOP RunSnapshot and its place in the list.
//
// A zero field is an absent member. Each [json.RawMessage] holds a JSON object,
// whose values and number spellings are kept as they are; null means absent.
type Run struct {
	ID         tenant.RunID // its opaque part is unique only within the tenant
	CreatedAt  time.Time    // orders the list; no member of the snapshot
	WorkflowID string       // 1 to 128 of A-Z a-z 0-9 . _ ~ : -
	Status     filter.Status

	// TieKey orders the runs of one instant, bytewise, and is unique among
	// them. If it is empty, ID.Opaque does. A store sets it while listing if it
	// sorts by something else, such as a sequence number padded with zeros. The
	// Go API returns it and the bundled stores keep it, so a run that is copied
	// there keeps its place. It is in neither JSON nor the bytes of [Encode].
	TieKey string

	Owner                 Owner
	EventLogSchemaVersion int64 // at least 2; zero means 3

	CompensationStatus string    // none, pending, running, completed, partial, failed or manual
	CurrentNodeID      string    // spelled like WorkflowID
	StartedAt          time.Time // sent in UTC
	CompletedAt        time.Time // sent in UTC
	Agent              *Agent
	RunOrchestrator    *Agent
	NodeStates         json.RawMessage
	Variables          json.RawMessage
	Channels           json.RawMessage
	Error              *RunError
	EngineVersion      *int64   // not negative
	Tags               []string // at most 100, of at most 256 characters each
	Metadata           json.RawMessage
	Configurable       json.RawMessage
	Metrics            *Metrics
	ParentRunID        tenant.RunID // of the same tenant
	Inputs             json.RawMessage
	Extensions         json.RawMessage // objects under keys like "vendor.name"

	// Labels are the run's own, such as its branch or queue; see package filter.
	// Browse shows them and filters by them. GET /runs does not.
	Labels filter.Labels

	// WorkflowName is the name by which the host's users know the workflow, if
	// that is not its id; at most 1024 characters.
	WorkflowName string

	// Damaged says that the stored run could not be read whole, so that this copy
	// may hold no more than its keys, with the legacy subject. In JSON it is
	// extensions["listruns.omitted"].damaged. [Encode] refuses such a copy.
	Damaged bool

	// Omitted are the members that a list left out of this copy because they
	// were unusable or too large. Of labels and tags, a part may be left. In JSON they
	// are named under extensions["listruns.omitted"].members. [Encode] refuses such a
	// copy, so that it cannot replace the whole run.
	Omitted Members

	// Dropped are the members that are kept out of this copy on purpose. The Go
	// API sets it to what its list drops, and a host's getRun can do the same.
	// JSON shows neither them nor a mark. [Encode] refuses such a copy too.
	Dropped Members
}

// Position returns r's place in the list.
func (r *Run) Position() Position {
	return Position{r.CreatedAt.UTC(), cmp.Or(r.TieKey, r.ID.Opaque)}
}

// An Owner says whose a run is.
type Owner struct {
	Tenant    tenant.ID // the run's; empty means that
	Workspace string    // optional; 1 to 128 of A-Z a-z 0-9 . _ ~ -

	// Subject started the run. [Encode] requires one. A run that a store adds
	// to a page without one is listed with [LegacySubject].
	Subject Subject
}

// A Subject is an authenticated party.
type Subject struct {
	Issuer   string    // 1 to 1024 characters, no spaces
	ID       string    // 1 to 256 characters, no spaces or slashes
	Tenant   tenant.ID // empty means the run's, the only one that an owner may have
	Lane     string    // how it was authenticated, such as LaneOIDC
	Kind     string    // such as KindUser; KindAnonymous exactly in LaneAnonymous
	KeyClass string    // opaque-idp or configured-immutable in the lanes saml and scim; else empty
	Actor    *Subject  // who acted for this subject; at most four deep
}

// The lanes and the kinds of a [Subject].
const (
	LaneAPIKey    = "api-key"
	LaneOAuth2    = "oauth2"
	LaneOIDC      = "oidc"
	LaneMTLS      = "mtls"
	LaneSAML      = "saml"
	LaneSCIM      = "scim"
	LaneLDAP      = "ldap"
	LaneWorkload  = "workload"
	LaneSession   = "session"
	LaneAnonymous = "anonymous"

	KindUser      = "user"
	KindAgent     = "agent"
	KindWorkload  = "workload"
	KindAnonymous = "anonymous"
)

// LegacySubject returns the subject that OpenWOP gives a run whose starter was
// not recorded.
func LegacySubject() Subject {
	return Subject{Issuer: "urn:openwop:legacy", ID: "legacy", Lane: LaneAPIKey, Kind: KindUser}
}

// An Agent is an OpenWOP AgentRef. Only its ID is required.
type Agent struct {
	ID               string // spelled like Run.WorkflowID
	Name             string // at most 256 characters
	ModelClass       string // reasoning, tool-using, chat, code, vision, multimodal, embedding, classification or retrieval
	MemoryRef        string // at most 256 characters
	Version          string // at most 64 characters; not together with Channel
	Channel          string // at most 64 characters
	SourceManifestID string // at most 256 characters
}

// A RunError says why a run failed. Code is required. OpenWOP allows no empty
// Message, so the code is stored and shown in place of one.
type RunError struct {
	Code    string
	Message string
	Details json.RawMessage
}

// Metrics are a run's measurements.
type Metrics struct {
	Cost *Cost // openwopCost
}

// Cost is what a run has spent. No number is negative.
type Cost struct {
	USD        json.Number
	Tokens     *Tokens
	Model      string
	Provider   string
	DurationMs *int64
}

// Tokens counts a model's tokens.
type Tokens struct {
	Input, Output *int64
}
