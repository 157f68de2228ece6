package runlist

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/tenant"
)

// An Event describes one request, or one page of the Go API, to Config.Observe.
type Event struct {
	// Operation is "list" for GET /runs, "browse", "summary", "api" for the Go API,
	// or "workflow.run.list" for the history.
	Operation string

	// Outcome is "ok", "canceled" if the caller gave up, or the protocol's error
	// code. It has few values, so it suits a metric's label.
	Outcome string

	Status   int       // the HTTP status, or the one that the Go API's error would have
	Tenant   tenant.ID // empty unless the caller was authenticated
	Rows     int
	Skipped  int // rows that could not be listed
	Bytes    int // of the body
	Start    time.Time
	Duration time.Duration

	// Err is the cause of any other outcome than "ok". It is a
	// [*storage.Breach] if the store broke its contract.
	Err error

	// Warnings are what the store reported, a [*storage.InvalidMemberError] for each
	// member left out as unusable, and an error that wraps [storage.ErrSkipped] for
	// each row that could not be listed; the first 1,000 of these.
	Warnings []error
}

func newEvent(operation string) Event {
	return Event{Operation: operation, Outcome: "ok", Status: http.StatusOK, Start: time.Now()}
}

// fail sets the outcome that ev.Err stands for.
func (ev *Event) fail(ctx context.Context) failure {
	f := classify(ev.Err)
	ev.Status, ev.Outcome = f.status, f.code
	if f.status == http.StatusServiceUnavailable && errors.Is(ctx.Err(), context.Canceled) {
		ev.Outcome = "canceled"
	}
	return f
}

// conclude observes a call of the Go API.
func (e *Engine) conclude(ctx context.Context, ev *Event, err error) {
	if ev.Err = err; err != nil {
		ev.fail(ctx)
	}
	e.observe(ctx, ev)
}

func (e *Engine) observe(ctx context.Context, ev *Event) {
	ev.Duration = time.Since(ev.Start)
	e.log(ctx, ev)
	if e.config.Observe != nil {
		e.config.Observe(ctx, *ev)
	}
}

// log writes at most two lines, however bad the page. The Go API's failures
// are not among them: its caller has the error.
func (e *Engine) log(ctx context.Context, ev *Event) {
	if ev.Status >= http.StatusInternalServerError && ev.Outcome != "canceled" && ev.Operation != opAPI {
		e.Logger().LogAttrs(ctx, slog.LevelError, "runlist: request failed", slog.String("operation", ev.Operation),
			slog.String("tenant", string(ev.Tenant)), slog.String("outcome", ev.Outcome), slog.Any("error", ev.Err))
	}
	if warning := e.warnings.news(ev.Warnings); warning != nil {
		e.Logger().LogAttrs(ctx, slog.LevelWarn, "runlist: runs listed imperfectly", slog.String("operation", ev.Operation),
			slog.String("tenant", string(ev.Tenant)), slog.Int("problems", len(ev.Warnings)), slog.Any("first", warning))
	}
}

const (
	linesPerMinute = 10
	maxConditions  = 1000
)

// A throttle lets each condition into the log once: a bad row stays bad, and would
// otherwise be logged by every request that meets it. Once it remembers
// maxConditions, it lets one of the others through each hour.
type throttle struct {
	mu    sync.Mutex
	said  map[[sha256.Size]byte]bool // digests, since a warning may be long
	since time.Time                  // the start of the period that lines counts
	lines int
}

// news returns the warning to log, if there is one.
func (t *throttle) news(warnings []error) error {
	for _, warning := range warnings {
		if t.allow(sha256.Sum256([]byte(paging.Condition(warning)))) {
			return warning
		}
	}
	return nil
}

func (t *throttle) allow(condition [sha256.Size]byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	full := len(t.said) == maxConditions
	period, most := time.Minute, linesPerMinute
	if full {
		period, most = time.Hour, 1
	}
	if time.Since(t.since) >= period {
		t.since, t.lines = time.Now(), 0
	}
	if t.said[condition] || t.lines >= most {
		return false
	}
	t.lines++
	if t.said == nil {
		t.said = map[[sha256.Size]byte]bool{}
	}
	if !full {
		t.said[condition] = true
	}
	return true
}
