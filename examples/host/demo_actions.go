package main

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

const (
	scopeOperate = "runs:operate"

	labelRetryOf = "retry-of"  // the id of the run that this one repeats
	tagByHand    = "by-viewer" // a viewer has set the run going, so the demo takes it to its end
)

// A simulator stands in for a workflow engine: it retries, cancels and approves runs, and
// pretends to execute those that a viewer has set going.
type simulator struct {
	*host
	mu sync.Mutex // held from reading a run to writing it
}

func (s *simulator) actions() ui.Actions {
	mayOperate := func(c runlist.Caller) bool { return slices.Contains(c.Scopes, scopeOperate) }
	return ui.Actions{
		Viewer: subjectID,
		Ledger: ui.MemoryLedger(),
		List: []ui.Action{{
			Name: "Retry", Description: "Each run is started again as a new one, with the same inputs.",
			Statuses: filter.Statuses(filter.Failed, filter.Cancelled), Allowed: mayOperate, Do: s.retry,
		}, {
			Name: "Cancel", Description: "What a run has done so far is not undone.",
			Statuses: filter.Statuses(filter.Pending, filter.Running, filter.WaitingApproval), Allowed: mayOperate, Do: s.cancel,
		}, {
			Name:     "Approve",
			Statuses: filter.Statuses(filter.WaitingApproval), Allowed: mayOperate, Do: s.approve,
		}},
	}
}

func (s *simulator) retry(ctx context.Context, act ui.Act) error {
	old := act.Run
	if old.Error != nil && old.Error.Code == "card_declined" {
		return ui.Reason("The customer has to give another card first.")
	}
	run := storage.Run{WorkflowID: old.WorkflowID, Status: filter.Pending, Inputs: old.Inputs, Tags: []string{tagByHand}}
	run.ID, run.CreatedAt = act.Caller.Tenant.NewRun()
	run.Owner.Subject, _ = ctx.Value(subjectKey{}).(storage.Subject)
	run.Labels = filter.Labels{}
	maps.Copy(run.Labels, old.Labels)
	run.Labels[labelRetryOf], run.Labels["attempt"] = []string{old.ID.Opaque}, []string{strconv.Itoa(attemptOf(old) + 1)}
	return s.writer.Put(ctx, run)
}

func attemptOf(run *storage.Run) int {
	for _, value := range run.Labels["attempt"] {
		if n, err := strconv.Atoi(value); err == nil {
			return n
		}
	}
	return 1
}

func (s *simulator) cancel(ctx context.Context, act ui.Act) error {
	return s.change(ctx, act, func(run *storage.Run) {
		run.Status, run.CompletedAt = filter.Cancelled, time.Now()
	})
}

func (s *simulator) approve(ctx context.Context, act ui.Act) error {
	return s.change(ctx, act, func(run *storage.Run) {
		run.Status, run.Tags = filter.Running, append(run.Tags, tagByHand)
	})
}

// change reads the run once more under the lock, since work may have finished it a moment ago.
func (s *simulator) change(ctx context.Context, act ui.Act, edit func(*storage.Run)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	run, err := s.list.Get(ctx, act.Run.ID)
	if err != nil {
		return err
	}
	if run.Status.Finished() {
		return ui.Reason("It has just finished.")
	}
	edit(&run)
	run.CurrentNodeID, run.NodeStates = "", nil
	return s.writer.Put(ctx, run)
}

// work moves runs on every few seconds, until ctx ends.
func (s *simulator) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(3 * time.Second):
		}
		if err := s.advance(ctx); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			slog.ErrorContext(ctx, "the demo could not move its runs on", "error", err)
		}
	}
}

// advance starts the pending runs that a viewer has set going, and completes those that
// have run for a while.
func (s *simulator) advance(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	underWay := filter.Terms{filter.Statuses(filter.Pending, filter.Running), filter.Label{Name: filter.LabelTag, Values: []string{tagByHand}}}
	var moved []storage.Run
	for _, t := range demoTenants {
		for run, err := range s.list.All(ctx, runlist.Request{Tenant: t, Terms: underWay}) {
			switch {
			case err != nil:
				return err
			case run.Status == filter.Pending:
				run.Status, run.StartedAt = filter.Running, time.Now()
			case time.Since(run.StartedAt) > 20*time.Second:
				run.Status, run.CompletedAt = filter.Completed, time.Now()
			default:
				continue
			}
			moved = append(moved, run)
		}
	}
	return s.writer.Put(ctx, moved...)
}
