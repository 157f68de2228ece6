package ui

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A step is the part of a batch that one request does. It starts no further run after its
// time, so that its answer comes before a proxy gives up, and nothing happens unless the
// browser asks for it.
const (
	scriptedStep = time.Second      // the script sends the next at once, or stops
	manualStep   = 10 * time.Second // the viewer has to click for the next
	hostCallTime = 20 * time.Second // for each call of Do, Audit or a ledger
)

var (
	skippedGone     = outcome{reason: "It was deleted, or you can no longer see it."}
	skippedChanged  = outcome{reason: "It has changed since you were asked."}
	skippedRepeat   = outcome{reason: "It was sent before: by a double click, a reload, or a request whose answer was lost. Open it to see what came of that."}
	failedUnread    = outcome{failed: true, reason: "The run could not be read. The cause is in this site's log."}
	failedSilently  = outcome{failed: true, reason: "The cause is in this site's log."}
	failedInTime    = outcome{failed: true, reason: "It did not answer in time, and may or may not have been done."}
	failedOtherwise = outcome{failed: true, reason: "There are too many different reasons to show them all."}
)

// advance takes a step on the posted batch, and returns the screen that tells how it stands.
func (v *visit) advance() (*batchScreen, error) {
	b, err := v.openBatch(v.r.PostForm.Get("batch"))
	if err != nil {
		return nil, err
	}
	action, err := v.allowedAction(b.Action)
	if err != nil {
		return nil, err
	}
	limit := manualStep
	if scripted(v.r) {
		limit = scriptedStep
	}
	end := time.Now().Add(timeFor(v.r, limit))
	for taken := 0; len(b.Rest) > 0 && v.r.Context().Err() == nil; taken++ {
		o, err := v.take(action, b)
		if taken == 0 && errors.Is(err, errExpiredBatch) {
			return nil, err
		}
		if err != nil {
			v.log(err)
			return v.progressScreen(b, true)
		}
		b.settle(o)
		if !time.Now().Before(end) {
			break
		}
	}
	return v.progressScreen(b, false)
}

// take acts on a batch's next run, unless it should not. An error means that the store or
// the ledger cannot tell: the run has not been touched, and keeps its turn.
func (v *visit) take(action *Action, b *batch) (outcome, error) {
	t := b.Rest[0]
	v.lease.Keep(0) // whoever has the lock may need that memory
	unlock, err := v.acting.lock(v.ctx, tenant.RunID{Tenant: v.caller.Tenant, Opaque: t.ID})
	if err != nil {
		return outcome{}, fmt.Errorf("wait for another action on the run: %w", err)
	}
	defer unlock()
	run, err := v.fetchTarget(v.ctx, t)
	_, breach := errors.AsType[*storage.Breach](err)
	switch {
	case errors.Is(err, errNoRun):
		return skippedGone, nil
	case breach:
		v.log(err)
		return failedUnread, nil
	case err != nil:
		return outcome{}, err
	}
	first := false
	err = v.callHost(func(ctx context.Context) (err error) {
		first, err = v.config.Actions.Ledger.claim(ctx, digest(b.ID, t.ID), b.Asked)
		return err
	})
	switch {
	case err != nil:
		return outcome{}, fmt.Errorf("claim in the ledger: %w", err)
	case !first:
		return skippedRepeat, nil
	case stageOf(&run) != t.Stage || !v.applies(action, &run):
		return skippedChanged, nil
	}
	return v.do(action, Act{Action: action.Name, Caller: v.caller, Viewer: v.viewerID(), Run: &run, Batch: b.ID}), nil
}

func (v *visit) do(action *Action, act Act) outcome {
	err := v.callHost(func(ctx context.Context) error {
		own, run := act, *act.Run // Do may make its run into another, but the audit needs this one
		own.Run = &run
		return action.Do(ctx, own)
	})
	v.audit(act, err)
	reason, meant := errors.AsType[Reason](err)
	switch {
	case err == nil:
		return outcome{}
	case meant:
		return outcome{failed: true, reason: firstLine(string(reason))}
	}
	v.logAct(slog.LevelError, "runlist/ui: action failed", act, err)
	if errors.Is(err, context.DeadlineExceeded) {
		return failedInTime
	}
	return failedSilently
}

func (v *visit) audit(act Act, result error) {
	if v.config.Actions.Audit == nil {
		v.logAct(slog.LevelInfo, "runlist/ui: action", act, result)
		return
	}
	err := v.callHost(func(ctx context.Context) error {
		v.config.Actions.Audit(ctx, act, result)
		return nil
	})
	if err != nil {
		v.logAct(slog.LevelError, "runlist/ui: audit failed", act, errors.Join(err, result))
	}
}

func (v *visit) logAct(level slog.Level, message string, act Act, err error) {
	attrs := []slog.Attr{
		slog.String("action", act.Action), slog.String("viewer", act.Viewer),
		slog.String("run", act.Run.ID.String()), slog.String("batch", act.Batch),
	}
	if err != nil {
		attrs = append(attrs, slog.Any("error", err))
	}
	v.engine.Logger().LogAttrs(v.caller.Context, level, message, attrs...)
}

// callHost calls a function that is not to be cut short when the viewer leaves.
func (v *visit) callHost(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.caller.Context), hostCallTime)
	defer cancel()
	return catchPanic(func() error { return call(ctx) })
}
