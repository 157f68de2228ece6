// Package dataset makes the skewed runs that plan tests and benchmarks load.
package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Big has half of the runs, and 19 other tenants share the rest.
const Big tenant.ID = "tenant-00"

// Of 50 workflows, Common has 30% of the runs and Rare 0.4%.
const (
	Common = "workflow-00"
	Rare   = "workflow-49"
)

// Epoch is when run 0 was created. The others follow in pairs, 10 ms apart.
var Epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// CreatedAt returns the creation time of run i.
func CreatedAt(i int) time.Time { return Epoch.Add(time.Duration(i/2) * 10 * time.Millisecond) }

// leastFull is the least size of a run that has optional members.
const leastFull = 401

// Run returns run i, whose snapshot has about size bytes, or else only the
// required members, which take about 230. It is the same on every call.
func Run(i, size int) storage.Run {
	random := rand.New(rand.NewPCG(uint64(i), 182))
	created := CreatedAt(i)
	r := storage.Run{
		ID: tenant.RunID{Tenant: Big, Opaque: opaque(created, i)}, CreatedAt: created,
		WorkflowID: Common, Status: status(random.IntN(1000)),
		Owner: storage.Owner{Subject: Subject(fmt.Sprint("u", random.IntN(100)))},
	}
	if random.IntN(2) == 0 {
		r.ID.Tenant = tenant.ID(fmt.Sprintf("tenant-%02d", 1+random.IntN(19)))
	}
	switch n := random.IntN(1000); {
	case n < 4:
		r.WorkflowID = Rare
	case n < 700:
		r.WorkflowID = fmt.Sprintf("workflow-%02d", 1+n%48)
	}
	if size >= leastFull {
		r.StartedAt, r.CompletedAt = created.Add(time.Second), created.Add(time.Minute)
		r.CurrentNodeID = "publish"
		r.Inputs = inputs(random, size-370)
	}
	return r
}

func opaque(created time.Time, i int) string {
	var id ulid.ULID
	_ = id.SetTime(ulid.Timestamp(created)) // fails only after the year 10889
	_ = id.SetEntropy(fmt.Appendf(nil, "%010d", i))
	return id.String()
}

// Subject returns the subject of a user.
func Subject(id string) storage.Subject {
	return storage.Subject{Issuer: "urn:x", ID: id, Lane: "oidc", Kind: "user"}
}

func status(perMille int) filter.Status {
	for _, s := range []struct {
		below  int
		status filter.Status
	}{
		{2, filter.Paused}, {5, filter.Cancelling}, {10, filter.WaitingExternal}, {15, filter.WaitingInput},
		{20, filter.WaitingApproval}, {30, filter.Pending}, {50, filter.Cancelled}, {80, filter.Running}, {200, filter.Failed},
	} {
		if perMille < s.below {
			return s.status
		}
	}
	return filter.Completed
}

// inputs returns an object of about size bytes, with the texture of real
// parameters: short keys, words, hashes, numbers and some nesting.
func inputs(random *rand.Rand, size int) json.RawMessage {
	b := []byte("{")
	for n := 0; len(b) < size; n++ {
		switch n % 4 {
		case 0:
			b = fmt.Appendf(b, `"ref%d":"refs/heads/feature-%d",`, n, random.IntN(1000))
		case 1:
			b = fmt.Appendf(b, `"sha%d":"%016x%016x",`, n, random.Uint64(), random.Uint64())
		case 2:
			b = fmt.Appendf(b, `"limits%d":{"cpu":%d.5,"retry":true},`, n, random.IntN(16))
		case 3:
			b = fmt.Appendf(b, `"shards%d":[%d,%d],`, n, random.IntN(100), random.IntN(100))
		}
	}
	b[len(b)-1] = '}'
	return b
}

// Load writes the first n runs with a store's Put.
func Load(ctx context.Context, put func(context.Context, ...storage.Run) error, n, size int) error {
	return load(ctx, put, n, func(i int) storage.Run { return Run(i, size) })
}

// load calls put with n runs, a few thousand at a time, or fewer if they are large.
func load(ctx context.Context, put func(context.Context, ...storage.Run) error, n int, run func(i int) storage.Run) error {
	var batch []storage.Run
	for i := range n {
		batch = append(batch, run(i))
		if len(batch) < 5000 && len(batch)*len(batch[0].Inputs) < 4<<20 && i < n-1 {
			continue
		}
		if err := put(ctx, batch...); err != nil {
			return err
		}
		batch = batch[:0]
	}
	return nil
}
