package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/listruns/listruns/storage"
)

// How long a request waits for the host's sections.
const (
	waitInPage = 500 * time.Millisecond
	waitAlone  = 30 * time.Second
)

// A sectionLoader calls the host's sections for one request.
type sectionLoader struct {
	visit    *visit
	sections []Section
	running  sync.WaitGroup
	late     bool // the answer goes out before some call has returned
}

// sectionName is what addresses call the section of Config.Sections with an index.
func sectionName(index int) string { return "section-" + strconv.Itoa(index+1) }

// load calls the sections with these indexes, and returns a member for each once all
// have answered or the wait is over. The caller sends its answer, and then calls finish.
func (l *sectionLoader) load(run storage.Run, indexes []int, wait time.Duration) []member {
	type answer struct {
		at   int
		body body
		err  error
	}
	v := l.visit
	ctx, cancel := context.WithCancel(v.caller.Context) // not v.ctx, whose lease is for one call at a time
	defer cancel()
	members := make([]member, len(indexes))
	answers := make(chan answer, len(indexes))
	viewer, clock := v.caller, v.view.clock
	for at, index := range indexes {
		section := l.sections[index]
		members[at] = member{Name: sectionName(index), Title: section.Title, Late: true}
		l.running.Go(func() {
			a := answer{at: at}
			defer func() {
				cause := recover()
				if cause != nil {
					a.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				}
				if cause != nil || a.err != nil && ctx.Err() == nil {
					v.log(fmt.Errorf("section %q: %w", section.Title, a.err))
				}
				answers <- a
			}()
			var content Content
			content, a.err = section.Load(ctx, viewer, &run)
			if a.err == nil && content != nil {
				a.body, a.err = content.body(clock)
			}
		})
	}
	timeout := time.After(wait)
	for range indexes {
		select {
		case a := <-answers:
			m := &members[a.at]
			m.body, m.Failed, m.Late = a.body, a.err != nil, false
		case <-timeout:
			l.late = true
			if v.r.ProtoMajor == 1 {
				// The browser's next request must not queue behind a call that ignores its context.
				v.w.Header().Set("Connection", "close")
			}
			return members
		}
	}
	return members
}

// all loads every section for a run's screen.
func (l *sectionLoader) all(run storage.Run) []member {
	indexes := make([]int, len(l.sections))
	for i := range indexes {
		indexes[i] = i
	}
	return l.load(run, indexes, waitInPage)
}

var errSlowSection = errors.New("no answer in " + waitAlone.String())

// named loads one section for a request of its own, if one has that name.
func (l *sectionLoader) named(run storage.Run, name string) (m member, found bool) {
	for i := range l.sections {
		if sectionName(i) != name {
			continue
		}
		m = l.load(run, []int{i}, waitAlone)[0]
		if m.Late {
			l.visit.log(fmt.Errorf("section %q: %w", m.Title, errSlowSection))
			m.Late, m.Failed = false, true
		}
		return m, true
	}
	return m, false
}

// finish waits for the calls that are late, so that none outlives the request. The
// viewer has the answer meanwhile.
func (l *sectionLoader) finish() {
	if l.late {
		_ = http.NewResponseController(l.visit.w).Flush() // if it cannot, the answer follows the calls
		l.visit.lease.Keep(0)
	}
	l.running.Wait()
}
