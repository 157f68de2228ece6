package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

var demoTenants = []tenant.ID{"acme", "globex"}

// operator is the subject of a tenant's demo key. It has started some of the runs.
func operator(t tenant.ID) string { return string(t) + "-operator" }

// addSamples gives the demo's tenants an online shop's last 30 days, or as much
// of them as has passed since their newest run.
func (h *host) addSamples(ctx context.Context, now time.Time) error {
	for i, t := range demoTenants {
		since := now.AddDate(0, 0, -30)
		page, err := h.list.List(ctx, runlist.Request{Tenant: t, Limit: 1})
		if err != nil {
			return err
		}
		if len(page.Runs) > 0 && page.Runs[0].CreatedAt.After(since) {
			since = page.Runs[0].CreatedAt
		}
		source := rand.NewChaCha8([32]byte{byte(i)})
		s := shop{Rand: rand.New(source), entropy: source, tenant: t, now: now}
		s.work(since, []time.Duration{88 * time.Second, 2 * time.Hour}[i])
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

// A shop makes up runs. Two days ago, its payment gateway in Europe was down for
// five hours.
type shop struct {
	*rand.Rand
	entropy *rand.ChaCha8
	tenant  tenant.ID
	now     time.Time
	runs    []storage.Run
}

// work starts a job about once in every interval, more by day than by night.
func (s *shop) work(since time.Time, interval time.Duration) {
	for at := since; ; {
		busy := 1 + 0.6*math.Sin(float64(at.UTC().Hour()-8)*math.Pi/12)
		if at = at.Add(time.Duration(s.ExpFloat64() / busy * float64(interval))); !at.Before(s.now) {
			return
		}
		switch n := s.IntN(100); {
		case n < 36:
			s.order(at)
		case n < 58:
			s.build(at)
		case n < 62:
			s.deploy(at)
		default:
			s.chore(at)
		}
	}
}

func (s *shop) order(at time.Time) {
	region := s.pick("eu-west", "eu-west", "us-east", "us-east", "ap-south")
	labels := filter.Labels{"env": {"production"}, "region": {region}, "customer": {fmt.Sprintf("c-%04d", s.IntN(1+s.IntN(2000)))}}
	inputs := fmt.Appendf(nil, `{"orderId":"ord-%d","items":%d,"total":%d.%02d}`, at.Unix()%1e7, 1+s.IntN(5), 9+s.IntN(240), s.IntN(100))
	// The storefront tries again until the gateway is back.
	for ; region == "eu-west" && s.now.Sub(at) > 48*time.Hour && s.now.Sub(at) < 53*time.Hour; at = at.Add(s.about(10 * time.Minute)) {
		s.attempt(at, labels, inputs, 30*time.Second, &storage.RunError{Code: "gateway_timeout",
			Message: "payment gateway did not answer within 30 s\nPOST https://eu.payments.example/v2/charges: context deadline exceeded",
			Details: json.RawMessage(`{"attempts":3,"lastStatus":504}`)})
	}
	s.attempt(at, labels, inputs, s.about(3*time.Second), s.seldom(0.015, "card_declined", "the card was declined: insufficient funds"))
}

// attempt processes an order, whose payment takes so long and may fail.
func (s *shop) attempt(at time.Time, labels filter.Labels, inputs json.RawMessage, took time.Duration, failure *storage.RunError) {
	order := s.start("process-order", "storefront", at, labels)
	order.Inputs = inputs
	child := func(workflow string, after, took time.Duration, failure *storage.RunError) {
		run := s.start(workflow, "storefront", at.Add(after), labels)
		run.ParentRunID, run.Inputs = order.ID, order.Inputs
		s.finish(run, took, failure)
	}
	child("charge-payment", time.Second, took, failure)
	if failure == nil {
		child("send-receipt", took+2*time.Second, s.about(time.Second), s.seldom(0.004, "mailbox_full", "552 5.2.2 mailbox is full"))
	} else {
		failure = &storage.RunError{Code: "child_failed", Message: "charge-payment failed: " + failure.Message}
	}
	s.finish(order, took+5*time.Second, failure)
}

func (s *shop) build(at time.Time) {
	branch := s.pick("main", "main", "main", "release/4.2", "feature/gift-cards", "feature/faster-search", "fix/tax-rounding")
	run := s.start("build-and-test", s.developer(), at, filter.Labels{"env": {"ci"}, "branch": {branch}, "trigger": {s.pick("push", "push", "pull-request")}})
	run.Inputs = json.RawMessage(fmt.Sprintf(`{"commit":"%010x","ref":%q}`, s.Uint64()>>24, branch))
	if s.IntN(16) == 0 {
		run.Status = filter.Cancelled // by a newer commit
	}
	s.finish(run, s.about(9*time.Minute), s.seldom(0.07, "tests_failed", s.pick(
		"2 of 1,482 tests failed\n--- FAIL: TestCheckout/coupon_and_gift_card\n    got 18.90, want 18.99",
		"1 of 1,482 tests failed\n--- FAIL: TestSearch/accents\n    no result for \"crème brûlée\"")))
}

func (s *shop) deploy(at time.Time) {
	env := s.pick("staging", "staging", "production")
	run := s.start("deploy", s.developer(), at, filter.Labels{"env": {env}, "branch": {"main"}, "trigger": {"manual"}})
	run.Tags = []string{s.pick("release", "release", "release", "hotfix")}
	if env == "production" && s.now.Sub(at) < 8*time.Hour {
		run.Status, run.CurrentNodeID = filter.WaitingApproval, "approve-rollout"
	}
	s.finish(run, s.about(4*time.Minute), s.seldom(0.04, "health_check_failed", "3 of 12 instances never became ready; rolled back"))
}

func (s *shop) chore(at time.Time) {
	workflow := s.pick("sync-inventory", "sync-inventory", "sync-inventory", "resize-images", "resize-images", "reindex-search", "export-invoices", "backup-database")
	run := s.start(workflow, "scheduler", at, filter.Labels{"env": {"production"}, "trigger": {"schedule"}})
	run.Tags = []string{"maintenance"}
	s.finish(run, s.about(100*time.Second), s.seldom(0.01, "run_timeout", "the step took longer than its limit"))
}

func (s *shop) start(workflow, subject string, at time.Time, labels filter.Labels) storage.Run {
	at = at.Truncate(time.Millisecond)
	run := storage.Run{
		ID:        tenant.RunID{Tenant: s.tenant, Opaque: ulid.MustNew(ulid.Timestamp(at), s.entropy).String()},
		CreatedAt: at, StartedAt: at.Add(s.about(300 * time.Millisecond)), WorkflowID: workflow, Status: filter.Completed, Labels: labels,
		Owner: storage.Owner{Subject: storage.Subject{Issuer: issuer, ID: subject, Lane: storage.LaneAPIKey, Kind: storage.KindUser}},
	}
	if subject == "scheduler" || subject == "storefront" {
		run.Owner.Subject.Lane, run.Owner.Subject.Kind = storage.LaneWorkload, storage.KindWorkload
	}
	return run
}

// finish keeps a run as it would be now.
func (s *shop) finish(run storage.Run, took time.Duration, failure *storage.RunError) {
	switch end := run.StartedAt.Add(took); {
	case run.CreatedAt.After(s.now):
		return
	case !run.Status.Finished():
	case end.After(s.now):
		run.Status = filter.Running
	case failure != nil:
		run.Status, run.Error, run.CompletedAt = filter.Failed, failure, end
	default:
		run.CompletedAt = end
	}
	s.runs = append(s.runs, run)
}

func (s *shop) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *shop) developer() string {
	return s.pick(operator(s.tenant), "user-102", "user-117", "user-131", "user-140")
}

func (s *shop) about(d time.Duration) time.Duration {
	return time.Duration(float64(d) * math.Exp(s.NormFloat64()/2)).Truncate(time.Millisecond)
}

func (s *shop) seldom(chance float64, code, message string) *storage.RunError {
	if s.Float64() >= chance {
		return nil
	}
	return &storage.RunError{Code: code, Message: message}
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
