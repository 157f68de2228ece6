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

// A Set is the first Runs runs of [Run], or a variation on them.
type Set struct {
	Runs, Size int

	// Busy gives all runs to Big, and spreads them over the Days from Epoch. Each has
	// the label Branch, a finished one its own duration, and a failed one an error.
	Busy bool

	// Tenants and Workflows, if set, share the runs evenly. Big and Common are among them.
	Tenants, Workflows int

	RandomIDs bool // which do not increase with time
}

// Days is the length of a busy set.
const Days = 90

// Branch is the label of a busy set. Half of the runs have Main, 20 of the oldest
// thousand have Release, and the others one of 100 values such as Feature.
const (
	Branch  = "branch"
	Main    = "main"
	Feature = "feature-7"
	Release = "release-1.0"
)

var errorCodes = []string{"timeout", "timeout", "timeout", "node_failed", "node_failed", "out_of_memory", "rate_limited", "bad_input"}

// Run returns run i. It is the same on every call.
func (s Set) Run(i int) storage.Run {
	r := Run(i, s.Size)
	random := rand.New(rand.NewPCG(uint64(i), 90))
	if s.Busy {
		r.CreatedAt = Epoch.Add(time.Duration(i) * (Days * 24 * time.Hour / time.Duration(s.Runs)).Truncate(time.Microsecond))
		r.ID = tenant.RunID{Tenant: Big, Opaque: opaque(r.CreatedAt, i)}
		r.StartedAt, r.CompletedAt = r.CreatedAt.Add(time.Second), time.Time{}
		if r.Status.Finished() {
			r.CompletedAt = r.StartedAt.Add(time.Duration(random.IntN(3600_000)) * time.Millisecond)
		}
		if r.Status == filter.Failed {
			code := errorCodes[random.IntN(len(errorCodes))]
			r.Error = &storage.RunError{Code: code, Message: fmt.Sprintf("Step %d stopped: %s", random.IntN(20), code)}
		}
		r.Labels = filter.Labels{Branch: {branch(i, random)}}
	}
	if s.Tenants > 0 {
		r.ID.Tenant = tenant.ID(fmt.Sprintf("tenant-%02d", i%s.Tenants))
	}
	if s.Workflows > 0 {
		r.WorkflowID = fmt.Sprintf("workflow-%02d", i%s.Workflows)
	}
	if s.RandomIDs {
		r.ID.Opaque = fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	}
	return r
}

func branch(i int, random *rand.Rand) string {
	switch {
	case i < 1000 && i%50 == 0:
		return Release
	case random.IntN(2) == 0:
		return Main
	}
	return fmt.Sprint("feature-", random.IntN(100))
}

// Load calls put with all the runs, a few thousand at a time.
func (s Set) Load(ctx context.Context, put func(context.Context, ...storage.Run) error) error {
	var batch []storage.Run
	for i := range s.Runs {
		if batch = append(batch, s.Run(i)); len(batch) == 5000 || len(batch)*s.Size > 4<<20 || i == s.Runs-1 {
			if err := put(ctx, batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return nil
}

// String returns a name for the set, fit for a file or a database.
func (s Set) String() string {
	name := fmt.Sprintf("%dx%d", s.Runs, s.Size)
	if s.Busy {
		name += "_busy"
	}
	if s.Tenants > 0 {
		name += fmt.Sprint("_t", s.Tenants)
	}
	if s.Workflows > 0 {
		name += fmt.Sprint("_w", s.Workflows)
	}
	if s.RandomIDs {
		name += "_random"
	}
	return name
}
