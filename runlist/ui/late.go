package ui

import (
	"bytes"
	"net/http"
	"time"
)

// patience is how long rows wait for each step of counting.
const patience = 100 * time.Millisecond

// sendList runs the steps that complete a screen, and sends it. If one of them is slow, the
// screen goes out as it is, and the counts follow at the end of the same document. The styles
// put them in their place, so that this needs no script and no second request.
func (v *visit) sendList(screen *listScreen, steps ...func()) error {
	var out *stream // set once the early screen is on its way
	for _, step := range steps {
		if out != nil {
			step()
			continue
		}
		early := *screen
		early.Early = true
		ifSlow(step, func() { out = v.sendEarly(&early) })
	}
	if out == nil {
		return v.render(http.StatusOK, "list", screen)
	}
	defer out.end()
	v.lease.Keep(0)
	if err := v.site.templates.ExecuteTemplate(out, "late", screen); err != nil {
		v.log(err) // it is too late for a notice
	}
	return nil
}

// sendEarly returns nil if it has sent nothing. It runs beside a step, and so leaves the
// lease alone.
func (v *visit) sendEarly(screen *listScreen) *stream {
	var body bytes.Buffer
	if v.r.Method == http.MethodHead || v.site.templates.ExecuteTemplate(&body, "early", screen) != nil {
		return nil // the whole screen will meet that error again
	}
	h := v.w.Header()
	h.Set("Content-Security-Policy", v.policy)
	h.Set("Referrer-Policy", "same-origin")
	h.Set(viewerHeader, screen.Viewer)
	h.Set("X-Accel-Buffering", "no") // for nginx
	out := newStream(v.w)
	out.contentType = "text/html; charset=utf-8"
	_, _ = out.Write(body.Bytes()) // a client that has gone cannot be told
	out.flush()
	return out
}

// ifSlow does work, and calls meanwhile beside it if that outlasts patience. It returns
// when both are done, and a panic of either is the caller's.
func ifSlow(work, meanwhile func()) {
	panicked := make(chan any, 1)
	timer := time.AfterFunc(patience, func() {
		defer func() { panicked <- recover() }()
		meanwhile()
	})
	defer func() {
		if timer.Stop() {
			return
		}
		if cause := <-panicked; cause != nil {
			panic(cause)
		}
	}()
	work()
}
