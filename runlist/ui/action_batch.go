package ui

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

const (
	// maxBatch and maxReasonBytes keep a sealed batch under the 1 MiB that proxies
	// commonly allow a request, even if its runs have the longest ids.
	maxBatch       = 5000
	maxReasonBytes = 64 << 10

	// batchLifetime is well within the day for which a shared ledger keeps its keys.
	batchLifetime = 4 * time.Hour
)

// A batch is the runs whose number a viewer is asked to confirm, and what has become
// of them. The server keeps none of it: the browser carries it, sealed, from one
// request to the next.
type batch struct {
	ID       string
	Action   string
	Asked    time.Time
	Total    int
	Done     int
	Rest     []target // in the order in which they are taken
	Setbacks []setback
}

// A target is a run as it was when it was counted.
type target struct {
	ID      string // the opaque part
	Created int64  // in Unix seconds
	Stage   string `json:",omitempty"`
}

// A setback is the runs on which an action was not done, for one reason.
type setback struct {
	Failed bool // it was tried; otherwise the runs were left alone
	Reason string
	Runs   []target
}

func targetOf(run *storage.Run) target {
	return target{ID: run.ID.Opaque, Created: run.CreatedAt.Unix(), Stage: stageOf(run)}
}

// stageOf changes when a run is no longer what the viewer decided about: it has finished,
// has finished once more, or waits for something else. Mere progress does not change it,
// so that a queued run can be cancelled although it has started meanwhile.
func stageOf(run *storage.Run) string {
	switch {
	case run.Status == filter.Pending || run.Status == filter.Running:
		return "under way"
	case run.Status.Finished():
		return fmt.Sprintf("%s %d %d", run.Status, run.CompletedAt.UnixMicro(), display.Attempt(run))
	default:
		return fmt.Sprintf("%s %.16s", run.Status, digest(run.CurrentNodeID)) // a node's id is too long to carry
	}
}

// digest returns 32 characters that stand for some strings.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// An outcome is what became of one run. The zero value means that the action was done.
type outcome struct {
	failed bool
	reason string
}

// settle takes the next run off the batch.
func (b *batch) settle(o outcome) {
	run := b.Rest[0]
	run.Stage = ""
	b.Rest = b.Rest[1:]
	if o == (outcome{}) {
		b.Done++
		return
	}
	s := b.setbackFor(o)
	s.Runs = append(s.Runs, run)
}

func (b *batch) setbackFor(o outcome) *setback {
	used := 0
	for i, s := range b.Setbacks {
		if s.Failed == o.failed && s.Reason == o.reason {
			return &b.Setbacks[i]
		}
		used += len(s.Reason)
	}
	if o.failed && used > maxReasonBytes && o != failedOtherwise {
		return b.setbackFor(failedOtherwise)
	}
	b.Setbacks = append(b.Setbacks, setback{Failed: o.failed, Reason: o.reason})
	return &b.Setbacks[len(b.Setbacks)-1]
}

// failuresFirst returns the setbacks in the order in which they are shown.
func (b *batch) failuresFirst() []setback {
	failed := slices.DeleteFunc(slices.Clone(b.Setbacks), func(s setback) bool { return !s.Failed })
	skipped := slices.DeleteFunc(slices.Clone(b.Setbacks), func(s setback) bool { return s.Failed })
	return append(failed, skipped...)
}

// batchScope binds a batch to the viewer.
func (v *visit) batchScope() token.Scope {
	return token.Scope{Tenant: v.caller.Tenant, Kind: "action", Name: v.viewerID()}
}

func (v *visit) sealBatch(b *batch) (string, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := json.NewEncoder(zip).Encode(b); err != nil {
		return "", err
	}
	if err := zip.Close(); err != nil {
		return "", err
	}
	return v.config.Actions.Ledger.keys.Seal(v.batchScope(), packed.Bytes()), nil
}

func (v *visit) openBatch(sealed string) (*batch, error) {
	packed, err := v.config.Actions.Ledger.keys.Open(v.batchScope(), sealed)
	if err != nil {
		return nil, errUnknownBatch
	}
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	b := new(batch)
	if err := json.NewDecoder(zip).Decode(b); err != nil {
		return nil, err
	}
	if time.Since(b.Asked) > batchLifetime {
		return nil, errExpiredBatch
	}
	return b, nil
}
