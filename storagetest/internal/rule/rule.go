// Package rule applies named rules to a fixture of any type.
//
// A rule ends early through [Fail] or [Skip], which unwind its goroutine as
// testing.T.FailNow does, so that it reads as a plain list of steps.
package rule

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/listruns/listruns/storagetest/report"
)

// timeout bounds one rule, so that a deadlock is reported under its name.
const timeout = 2 * time.Minute

// A Rule is one demand on what a fixture of type F holds.
type Rule[F any] struct {
	Name  string // group/case
	Says  string // the demand
	Cause string // the mistake that usually breaks it
	Check func(F)
}

// Apply checks r against the fixture that setup makes, which may itself call
// [Fail] or [Skip]. The context that it gives setup ends with the rule.
func (r Rule[F]) Apply(ctx context.Context, setup func(context.Context) F) report.Result {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan *report.Result, 1)
	if ctx.Err() == nil {
		go func() {
			ended := &report.Result{Outcome: report.Fail, Cause: "the harness called t.Fatal or t.Skip; return an error instead"}
			defer func() { done <- ended }() // also after runtime.Goexit
			ended = Try(func() { r.Check(setup(ctx)) })
		}()
	}
	result := report.Result{Outcome: report.Pass}
	select {
	case ended := <-done:
		if ended != nil {
			result = *ended
		}
	case <-ctx.Done():
		result = report.Result{Outcome: report.Fail, Details: []report.Detail{Line("error", "the rule did not finish: %v", ctx.Err())}}
	}
	result.Rule, result.Says = r.Name, r.Says
	if result.Outcome == report.Fail {
		result.Cause = cmp.Or(result.Cause, r.Cause)
	}
	return result
}

// Line returns a detail of a failure.
func Line(label, format string, args ...any) report.Detail {
	return report.Detail{Label: label, Text: fmt.Sprintf(format, args...)}
}

// Fail ends the rule as broken, with the rule's own likely cause.
func Fail(details ...report.Detail) { FailBecause("", details...) }

// FailBecause is [Fail] for a rule that has found a better explanation.
func FailBecause(cause string, details ...report.Detail) {
	panic(&report.Result{Outcome: report.Fail, Details: details, Cause: cause})
}

// Skip ends the rule as one that does not apply.
func Skip(format string, args ...any) {
	panic(&report.Result{Outcome: report.Skip, Reason: fmt.Sprintf(format, args...)})
}

// Need skips the rule unless ok.
func Need(ok bool, reason string) {
	if !ok {
		Skip("%s", reason)
	}
}

// Try calls step and returns how it ended early, or nil if it did not. Any
// other panic is a failure.
func Try(step func()) (ended *report.Result) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *report.Result:
			ended = v
		default:
			ended = &report.Result{Outcome: report.Fail, Cause: "see the stack",
				Details: []report.Detail{Line("panic", "%v\n%s", v, debug.Stack())}}
		}
	}()
	step()
	return nil
}

// Resume ends the rule as [Try] said that a step ended, unless that is nil.
func Resume(ended *report.Result) {
	if ended != nil {
		panic(ended)
	}
}

// Together runs steps at once, waits for all, and ends the rule as the first
// of them that ended early did.
func Together(steps ...func()) {
	ends := make([]*report.Result, len(steps))
	var wg sync.WaitGroup
	for i, step := range steps {
		wg.Go(func() { ends[i] = Try(step) })
	}
	wg.Wait()
	Resume(cmp.Or(ends...))
}
