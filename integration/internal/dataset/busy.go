package dataset

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Busy is the runs of one busy tenant, Big, spread over the Days from Epoch. They have the
// workflows and statuses of [Run], and about 600 B each. Each has the label Branch, a finished
// one a duration of up to an hour, and a failed one an error. Every fifth is a child run.
type Busy struct{ Runs int }

// Days is how long the runs of [Busy] last.
const Days = 90

// Branch is a label. Half of the runs have Main, and the others one of 100 values such as Feature.
const (
	Branch  = "branch"
	Main    = "main"
	Feature = "feature-7"
)

var errorCodes = []string{"timeout", "timeout", "timeout", "node_failed", "node_failed", "out_of_memory", "rate_limited", "bad_input"}

// Run returns run i, which may lie beyond b.Runs. It is the same on every call.
func (b Busy) Run(i int) storage.Run {
	r := Run(i, 600)
	random := rand.New(rand.NewPCG(uint64(i), 90))
	r.ID, r.CreatedAt = b.ID(i), b.createdAt(i)
	r.StartedAt, r.CompletedAt = r.CreatedAt.Add(time.Second), time.Time{}
	if r.Status.Finished() {
		r.CompletedAt = r.StartedAt.Add(time.Duration(random.IntN(3600_000)) * time.Millisecond)
	}
	if r.Status == filter.Failed {
		code := errorCodes[random.IntN(len(errorCodes))]
		r.Error = &storage.RunError{Code: code, Message: fmt.Sprintf("Step %d stopped: %s", random.IntN(20), code)}
	}
	r.Labels = filter.Labels{Branch: {Main}}
	if random.IntN(2) == 0 {
		r.Labels[Branch][0] = fmt.Sprint("feature-", random.IntN(100))
	}
	if i%5 == 4 {
		r.ParentRunID = b.ID(i - i%20)
	}
	return r
}

// ID returns the id of run i.
func (b Busy) ID(i int) tenant.RunID {
	return tenant.RunID{Tenant: Big, Opaque: opaque(b.createdAt(i), i)}
}

func (b Busy) createdAt(i int) time.Time {
	step := Days * 24 * time.Hour / time.Duration(b.Runs)
	return Epoch.Add(time.Duration(i) * step.Truncate(time.Microsecond))
}

// Load writes all the runs with a store's Put.
func (b Busy) Load(ctx context.Context, put func(context.Context, ...storage.Run) error) error {
	return load(ctx, put, b.Runs, b.Run)
}
