package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A shop makes up runs. Two days ago, its payment gateway in Europe was down for
// five hours. Until a month ago it had a tenth of the work.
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
		if s.now.Sub(at) > 31*24*time.Hour {
			busy /= 10
		}
		at = at.Add(time.Duration(s.ExpFloat64() / busy * float64(interval)))
		if !at.Before(s.now) {
			return
		}
		switch n := s.IntN(1000); {
		case n < 400:
			s.order(at)
		case n < 600:
			s.build(at)
		case n < 640:
			s.deploy(at)
		case n < 740:
			s.resize(at)
		case n < 830:
			s.webhook(at)
		case n < 832:
			s.catalog(at)
		case n < 850:
			s.longJob(at)
		default:
			s.chore(at)
		}
	}
}

func (s *shop) order(at time.Time) {
	region := s.pick("eu-west", "eu-west", "us-east", "us-east", "ap-south")
	id := fmt.Sprintf("ord-%d", at.Unix()%1e7)
	labels := filter.Labels{"name": {id}, "env": {"production"}, "region": {region}, "customer": {fmt.Sprintf("c-%04d", s.IntN(1+s.IntN(2000)))}}
	inputs := fmt.Appendf(nil, `{"orderId":%q,"items":%d,"total":%d.%02d}`, id, 1+s.IntN(5), 9+s.IntN(240), s.IntN(100))
	// The storefront tries again until the gateway is back.
	for ; region == "eu-west" && s.now.Sub(at) > 48*time.Hour && s.now.Sub(at) < 53*time.Hour; at = at.Add(s.about(10 * time.Minute)) {
		s.checkout(at, labels, inputs, 30*time.Second, gatewayTimeout)
	}
	s.checkout(at, labels, inputs, s.about(3*time.Second), s.seldom(0.015, "card_declined", s.pick(
		"the card was declined: insufficient funds",
		"the card was declined: insufficient funds",
		"رفض البنك عملية الدفع للطلب "+id+" بسبب انتهاء صلاحية البطاقة.")))
}

// checkout processes an order, whose payment takes so long and may fail.
func (s *shop) checkout(at time.Time, labels filter.Labels, inputs json.RawMessage, took time.Duration, failure *storage.RunError) {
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
	run.StartedAt = run.CreatedAt.Add(s.about(2 * time.Minute)) // for a free runner
	run.Inputs = json.RawMessage(fmt.Sprintf(`{"commit":"%010x","ref":%q}`, s.Uint64()>>24, branch))
	if s.IntN(16) == 0 {
		run.Status = filter.Cancelled // by a newer commit
	}
	s.finish(run, s.about(9*time.Minute), s.seldom(0.07, "tests_failed", s.pick(
		"2 of 1,482 tests failed\n--- FAIL: TestCheckout/coupon_and_gift_card\n    got 18.90, want 18.99",
		"1 of 1,482 tests failed\n--- FAIL: TestSearch/accents\n    no result for \"crème brûlée\"")),
		"checkout", "compile", "test", "upload")
}

func (s *shop) deploy(at time.Time) {
	env := s.pick("staging", "staging", "production")
	run := s.start("deploy", s.developer(), at, filter.Labels{"env": {env}, "branch": {"main"}, "trigger": {"manual"}})
	run.Tags = []string{s.pick("release", "release", "release", "hotfix")}
	if env == "production" && s.now.Sub(at) < 8*time.Hour {
		run.Status, run.CurrentNodeID = filter.WaitingApproval, "approve-rollout"
	}
	s.finish(run, s.about(4*time.Minute), s.seldom(0.04, "health_check_failed", "3 of 12 instances never became ready; rolled back"),
		"build-image", "approve-rollout", "roll-out", "announce")
}

// resize waits in a slow queue for up to 90 minutes, so that runs start out of order.
func (s *shop) resize(at time.Time) {
	run := s.start("resize-images", "scheduler", at, filter.Labels{"env": {"production"}, "queue": {"bulk"}})
	run.StartedAt = run.CreatedAt.Add(time.Duration(s.IntN(90*60)) * time.Second)
	s.finish(run, s.about(40*time.Second), s.seldom(0.03, "worker_exception", imageTraceback(s.IntN(90_000))))
}

// webhook tries up to five times, with ever longer pauses. A run keeps the error of its
// last failed attempt, even when a later one succeeds.
func (s *shop) webhook(at time.Time) {
	partner := s.pick("parcelpost", "parcelpost", "ledgerly", "warehouse")
	run := s.start("deliver-webhook", "storefront", at, filter.Labels{"env": {"production"}, "partner": {partner}, "queue": {"webhooks"}})
	for attempt := 1; ; attempt++ {
		run.Labels = maps.Clone(run.Labels)
		run.Labels["attempt"] = []string{strconv.Itoa(attempt)}
		failure := s.seldom(0.55, "partner_unavailable", "POST https://"+partner+".example/hooks: 503 Service Unavailable")
		if failure == nil || attempt == 5 || run.StartedAt.After(s.now) {
			s.finish(run, s.about(time.Second), failure)
			return
		}
		run.Error, run.StartedAt = failure, run.StartedAt.Add(5*time.Minute<<attempt)
	}
}

// catalog has 50 children, and fails if one of them does.
func (s *shop) catalog(at time.Time) {
	labels := filter.Labels{
		"env": {"production"}, "trigger": {"schedule"}, "queue": {"bulk"}, "team": {"catalog"},
		"supplier": {s.pick("northwind-traders", "contoso-wholesale")}, "format": {"csv"}, "locale": {"de-CH", "fr-CH", "it-CH"},
	}
	parent := s.start("import-catalog", "scheduler", at, labels)
	var outcome *storage.RunError
	for i := range 50 {
		run := s.start("import-page", "scheduler", at.Add(time.Duration(1+i)*time.Second), labels)
		run.ParentRunID, run.Inputs = parent.ID, fmt.Appendf(nil, `{"page":%d}`, 1+i)
		var failure *storage.RunError
		if s.IntN(70) == 0 {
			failure, outcome = priceException, &storage.RunError{Code: "child_failed", Message: "a page could not be imported"}
		}
		s.finish(run, s.about(20*time.Second), failure)
	}
	s.finish(parent, 3*time.Minute, outcome)
}

// longJob takes hours, and now and then days.
func (s *shop) longJob(at time.Time) {
	run := s.start(s.pick("backup-database", "train-recommendations"), "scheduler", at, filter.Labels{"env": {"production"}, "trigger": {"schedule"}})
	took := s.about(4 * time.Hour)
	if s.IntN(10) == 0 {
		took *= 12
	}
	s.finish(run, took, s.seldom(0.05, "out_of_memory", "the process was killed: it used more than 32 GiB"), "snapshot", "process", "verify")
}

func (s *shop) chore(at time.Time) {
	workflow := s.pick("sync-inventory", "sync-inventory", "sync-inventory", "reindex-search", "export-invoices")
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
func (s *shop) finish(run storage.Run, took time.Duration, failure *storage.RunError, steps ...string) {
	switch end := run.StartedAt.Add(took); {
	case run.CreatedAt.After(s.now):
		return
	case run.StartedAt.After(s.now):
		run.Status, run.StartedAt = filter.Pending, time.Time{}
	case !run.Status.Finished():
	case end.After(s.now):
		run.Status = filter.Running
	case failure != nil:
		run.Status, run.Error, run.CompletedAt = filter.Failed, failure, end
	default:
		run.CompletedAt = end
	}
	if len(steps) > 0 && run.Status != filter.Pending {
		run.NodeStates = nodeStates(&run, took, steps)
	}
	s.runs = append(s.runs, run)
}

// nodeStates shares a run's time among its steps. Unless the run has completed, it stands
// at its current node, or else at the last step but one.
func nodeStates(run *storage.Run, took time.Duration, steps []string) json.RawMessage {
	states := object{}
	each := (took / time.Duration(len(steps))).Truncate(time.Millisecond)
	for i, step := range steps {
		start := run.StartedAt.Add(time.Duration(i) * each).UTC()
		if run.Status != filter.Completed && (step == run.CurrentNodeID || i == len(steps)-2) {
			states[step] = object{"status": run.Status, "startedAt": start}
			break
		}
		states[step] = object{"status": filter.Completed, "startedAt": start, "completedAt": start.Add(each)}
	}
	text, _ := json.Marshal(states) // strings and times always marshal
	return text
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
