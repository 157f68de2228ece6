package runlist

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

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
	if len(ev.Warnings) > 0 && e.warnings.allow() {
		e.Logger().LogAttrs(ctx, slog.LevelWarn, "runlist: runs listed imperfectly", slog.String("operation", ev.Operation),
			slog.String("tenant", string(ev.Tenant)), slog.Int("problems", len(ev.Warnings)), slog.Any("first", ev.Warnings[0]))
	}
}

// A throttle lets ten lines a minute through: a bad row stays bad, and would
// otherwise be logged by every request that meets it.
type throttle struct {
	mu    sync.Mutex
	since time.Time
	lines int
}

func (t *throttle) allow() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.since) >= time.Minute {
		t.since, t.lines = time.Now(), 0
	}
	t.lines++
	return t.lines <= 10
}
