package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

var demoTenants = []tenant.ID{"acme", "globex"}

// operator is the subject of a tenant's demo key. It has started some of the runs.
func operator(t tenant.ID) string { return string(t) + "-operator" }

// addSamples gives the demo's tenants an online shop's last 90 days, or as much
// of them as has passed since their newest run.
func (h *host) addSamples(ctx context.Context, now time.Time) error {
	for i, t := range demoTenants {
		since := now.AddDate(0, 0, -90)
		page, err := h.list.List(ctx, runlist.Request{Tenant: t, Limit: 1})
		if err != nil {
			return err
		}
		if len(page.Runs) > 0 && page.Runs[0].CreatedAt.After(since) {
			since = page.Runs[0].CreatedAt
		}
		source := rand.NewChaCha8([32]byte{byte(i)})
		s := shop{Rand: rand.New(source), entropy: source, tenant: t, now: now}
		s.work(since, []time.Duration{124 * time.Second, 2 * time.Hour}[i])
		for batch := range slices.Chunk(s.runs, 5000) {
			if err := h.writer.Put(ctx, batch...); err != nil {
				return err
			}
		}
		if err := h.admissions.Put(ctx, sampleAdmissions(t)...); err != nil {
			return err
		}
	}
	return nil
}

func sampleAdmissions(t tenant.ID) []storage.Admission {
	admissions := make([]storage.Admission, 120)
	for i := range admissions {
		admitted := time.Date(2026, time.January, 1, i, 0, 0, 0, time.UTC).UnixMilli()
		a := storage.Admission{
			Target: storage.Target{ProjectID: string(t), PackageName: "reports", WorkflowID: []string{"daily", "weekly"}[i%2]},
			Entry: storage.Entry{
				RunID: fmt.Sprintf("run-%03d", i+1), Status: "succeeded", Version: 4, EventSequence: 9, StepCount: 3,
				AdmittedAtMs: admitted, QueuedAtMs: new(admitted + 5), StartedAtMs: new(admitted + 800), FinishedAtMs: new(admitted + 90_000),
			},
		}
		if i%4 == 0 {
			a.Status, a.CancelRequestedAtMs, a.CancelReason = "cancelled", new(admitted+89_000), "user"
		}
		admissions[i] = a
	}
	return admissions
}
