package operations_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func tenantName(n int) tenant.ID { return tenant.ID(fmt.Sprintf("tenant-%05d", n)) }

// started returns run i as it is while it runs, the same on every call. The first of
// the tenants has a tenth of the runs beside its share, and one run in 200 is large.
func started(i, tenants int) storage.Run {
	random := rand.New(rand.NewPCG(uint64(i), 1))
	owner := random.IntN(tenants)
	if random.IntN(10) == 0 {
		owner = 0
	}
	note := "routine"
	if random.IntN(200) == 0 {
		note = strings.Repeat("подробно ", 400)
	}
	created := epoch.Add(time.Duration(i/2) * 5 * time.Second)
	return storage.Run{
		ID:         tenant.RunID{Tenant: tenantName(owner), Opaque: fmt.Sprintf("run-%012d", i)},
		CreatedAt:  created,
		StartedAt:  created.Add(time.Second),
		WorkflowID: fmt.Sprint("workflow-", random.IntN(8)),
		Status:     filter.Running,
		Owner: storage.Owner{
			Subject: storage.Subject{Issuer: "urn:example", ID: fmt.Sprint("u", random.IntN(20)), Lane: "oidc", Kind: "user"},
		},
		Tags:   []string{[]string{"nightly", "manual", "夜間"}[random.IntN(3)]},
		Labels: filter.Labels{"branch": {[]string{"main", "main", "next", "ветка один"}[random.IntN(4)]}},
		Inputs: json.RawMessage(fmt.Sprintf(`{"sha":"%016x","note":%q}`, random.Uint64(), note)),
	}
}

// finish ends a run. One in eight fails.
func finish(run *storage.Run) {
	run.Status = filter.Completed
	run.CompletedAt = run.CreatedAt.Add(time.Minute)
	if run.CreatedAt.Unix()%8 == 0 {
		run.Status = filter.Failed
		run.Error = &storage.RunError{Code: "timeout", Message: "no answer from Zürich"}
	}
}

// finished returns run i as it is in the end.
func finished(i, tenants int) storage.Run {
	run := started(i, tenants)
	finish(&run)
	return run
}
