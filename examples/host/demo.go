package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

var demoTenants = []tenant.ID{"acme", "globex"}

func demoCommand(fs *flag.FlagSet) action {
	addr := addrFlag(fs)
	return func(ctx context.Context, _ []string) error {
		if err := os.MkdirAll(".demo", 0o700); err != nil {
			return err
		}
		store := "sqlite:" + filepath.Join(".demo", "runs.db")
		if err := migrate(ctx, store); err != nil {
			return err
		}
		h, err := openHost(ctx, store)
		if err != nil {
			return err
		}
		defer h.db.Close()
		if err := h.addSamples(ctx); err != nil {
			return err
		}
		return h.serve(ctx, *addr, func(url string) error { return h.printTour(ctx, url, store) })
	}
}

// addSamples fills the store, unless it has runs.
func (h *host) addSamples(ctx context.Context) error {
	if page, err := h.list.List(ctx, runlist.Request{Tenant: demoTenants[0], Limit: 1}); err != nil || len(page.Runs) > 0 {
		return err
	}
	const perTenant = 120
	var runs []storage.Run
	var admissions []storage.Admission
	for _, t := range demoTenants {
		for i := range perTenant {
			id, now := t.NewRun()
			runs = append(runs, sampleRun(id, now.Add(time.Duration(i-perTenant)*time.Hour), i))
			admissions = append(admissions, sampleAdmission(t, i))
		}
	}
	// The runs come last, since they are what says that this has been done.
	if err := h.admissions.Put(ctx, admissions...); err != nil {
		return err
	}
	return h.runs.Put(ctx, runs...)
}

func sampleRun(id tenant.RunID, created time.Time, i int) storage.Run {
	workflows := []string{"build", "deploy", "nightly-report"}
	statuses := []filter.Status{filter.Completed, filter.Completed, filter.Failed, filter.Completed, filter.Cancelled, filter.Running, filter.WaitingApproval}
	run := storage.Run{
		ID: id, CreatedAt: created, WorkflowID: workflows[i%len(workflows)], Status: statuses[i%len(statuses)],
		Owner:     storage.Owner{Subject: storage.Subject{Issuer: "urn:listruns:host", ID: "scheduler", Lane: "workload", Kind: "workload"}},
		StartedAt: created.Truncate(time.Second).Add(time.Second),
		Tags:      []string{"sample"},
		Inputs:    json.RawMessage(fmt.Sprintf(`{"number":%d}`, i+1)),
	}
	if run.Status == filter.Failed {
		run.Error = &storage.RunError{Code: "run_timeout", Message: "the step took longer than 90 s"}
	}
	if run.Status != filter.Running && run.Status != filter.WaitingApproval {
		run.CompletedAt = run.StartedAt.Add(90 * time.Second)
	}
	return run
}

func sampleAdmission(t tenant.ID, i int) storage.Admission {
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
	return a
}

// printTour prints requests to paste. Its tokens are new at each start, since
// only their hashes are kept.
func (h *host) printTour(ctx context.Context, url, store string) error {
	var tokens []string
	for _, t := range demoTenants {
		token, err := h.createKey(ctx, t, defaultScopes)
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	for _, step := range []struct{ title, token, path string }{
		{"The newest runs of the tenant acme; add &cursor=<nextCursor> for the next page", tokens[0], "/runs?limit=3"},
		{"Its failed deployments", tokens[0], "/runs?workflowId=deploy&status=failed&limit=3"},
		{"Another tenant sees only its own runs", tokens[1], "/runs?limit=3"},
		{"Browse: two statuses, lighter rows and a total", tokens[0], "/host/example/runs?status=failed,cancelled&fields=error&count=true&limit=3"},
		{"The history of one workflow; each read is audited", tokens[0], "/api/v3/projects/acme/packages/reports/workflows/daily/runs?limit=3"},
	} {
		fmt.Printf("\n# %s\ncurl -H 'Authorization: Bearer %s' '%s%s'\n", step.title, step.token, url, step.path)
	}
	fmt.Printf("\nThe store is %s; the command \"audit --store %[1]s --tenant acme\" shows who read the history. Stop with Ctrl-C.\n", store)
	return nil
}
