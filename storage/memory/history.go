package memory

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// A History holds admissions, and an audit log that only grows. It is safe for
// concurrent use.
type History struct {
	authority func(context.Context, storage.Fence) (storage.Authority, error)

	mu         sync.RWMutex
	admissions map[admissionID]*storage.Admission
	lists      indexes[storage.Target, *storage.Admission]

	logMu  sync.Mutex
	events map[string]*storage.Audit
	logs   map[string][]*storage.Audit // by project
}

type admissionID struct{ project, run string }

// NewHistory returns an empty history. For each page, it calls authority for
// the current state of what the fence names; no admission changes between that
// call and the page, so authority must not call the history itself.
func NewHistory(authority func(context.Context, storage.Fence) (storage.Authority, error)) (*History, error) {
	if authority == nil {
		return nil, errors.New("memory: a history needs a source of authority")
	}
	return &History{
		authority:  authority,
		admissions: map[admissionID]*storage.Admission{},
		lists:      indexes[storage.Target, *storage.Admission]{},
		events:     map[string]*storage.Audit{},
		logs:       map[string][]*storage.Audit{},
	}, nil
}

// Put adds admissions, or replaces those with the same project and run id: all
// of them or none. Each must be valid, keep its admission time and its target,
// and not lower its version ([storage.ErrStale]). If one is refused, the error is a
// [*storage.BatchError].
func (h *History) Put(_ context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	err = batch.Check(func(i int) *stored.Admission {
		if old := h.admissions[admissionID{batch.Rows[i].ProjectID, batch.Rows[i].RunID}]; old != nil {
			return &stored.Admission{Admission: old}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, row := range batch.Rows {
		a, id := *row.Admission, admissionID{row.ProjectID, row.RunID}
		a.QueuedAtMs, a.StartedAtMs = clone(a.QueuedAtMs), clone(a.StartedAtMs)
		a.FinishedAtMs, a.CancelRequestedAtMs = clone(a.FinishedAtMs), clone(a.CancelRequestedAtMs)
		h.admissions[id] = &a
		h.lists.set(a.Target, key{time: a.AdmittedAtMs, id: a.RunID}, &a)
	}
	return nil
}

// Delete removes the admission of a project's run, if it is there.
func (h *History) Delete(_ context.Context, projectID, runID string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := admissionID{projectID, runID}
	if a := h.admissions[id]; a != nil {
		delete(h.admissions, id)
		h.lists.delete(a.Target, key{time: a.AdmittedAtMs, id: a.RunID})
	}
	return nil
}

// ListHistory implements [storage.History]. It allows replays.
func (h *History) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	h.mu.RLock()
	defer h.mu.RUnlock()
	authority, err := h.authority(ctx, q.Fence)
	if err != nil {
		return err
	}
	if err := q.Fence.Check(authority, time.Now()); err != nil {
		return err
	}
	w := h.lists[q.Target].all(false)
	if q.After != nil {
		w.beyond(key{time: q.After.AdmittedAtMs, id: q.After.RunID})
	}
	for n := 0; n < q.Limit && w.item() != nil; n++ {
		if err := page.Add(w.item().value); err != nil {
			return err
		}
		w.next()
	}
	return h.record(ctx, q.Audit)
}

// RecordDenial implements [storage.History].
func (h *History) RecordDenial(ctx context.Context, a storage.Audit) error { return h.record(ctx, a) }

func (h *History) record(ctx context.Context, a storage.Audit) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	h.logMu.Lock()
	defer h.logMu.Unlock()
	if earlier := h.events[a.EventID]; earlier == nil {
		record := cloneAudit(a)
		h.events[a.EventID], h.logs[a.ProjectID] = &record, append(h.logs[a.ProjectID], &record)
	} else if !a.Replays(*earlier) {
		return storage.ErrAuditConflict
	}
	return nil
}

// Audits yields a project's audit records, oldest first. It has the form of the
// SQL store's, but never an error.
func (h *History) Audits(_ context.Context, projectID string) iter.Seq2[storage.Audit, error] {
	return func(yield func(storage.Audit, error) bool) {
		h.logMu.Lock()
		log := h.logs[projectID]
		h.logMu.Unlock()
		for _, a := range log {
			if !yield(cloneAudit(*a), nil) {
				return
			}
		}
	}
}

func cloneAudit(a storage.Audit) storage.Audit {
	a.Reasons, a.Fence = slices.Clone(a.Reasons), clone(a.Fence)
	return a
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
