package ui

import (
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/reply"
)

// An actionRefusal turns a whole request away before it has acted on any run.
type actionRefusal struct {
	status      int
	title, text string
}

func (r *actionRefusal) Error() string { return r.title }

var (
	errCrossSite = &actionRefusal{http.StatusForbidden, "This request came from another site",
		"Nothing was done. If it did come from this page, a proxy in front of it has to pass the Host header on."}
	errNotAllowed = &actionRefusal{http.StatusForbidden, "You may not use this action",
		"Ask an administrator for the right to use it."}
	errOtherViewer = &actionRefusal{http.StatusConflict, "You are signed in as someone else now",
		"This form was made for another user or tenant. Reload the page."}
	errBadForm = &actionRefusal{http.StatusBadRequest, "This form cannot be read",
		"It is incomplete or too large. Reload the page."}
	errUnknownBatch = &actionRefusal{http.StatusConflict, "This confirmation is no longer valid",
		"The server has restarted, or this is not the one that asked you. Reload the page and choose the runs again."}
	errExpiredBatch = &actionRefusal{http.StatusConflict, "This confirmation has expired",
		"Reload the page and choose the runs again."}
	errNoneSelected = &actionRefusal{http.StatusBadRequest, "No run is selected",
		"Tick the runs first."}
	errTooManyRuns = &actionRefusal{http.StatusUnprocessableEntity, "Too many runs",
		"An action takes at most " + number(maxBatch) + " runs at a time. Choose a shorter time, or add a filter."}
	errSlowBatch = &actionRefusal{http.StatusUnprocessableEntity, "Finding these runs takes too long",
		"Choose a shorter time, or add a filter."}
)

// post answers the forms of actions. The first only asks for a confirmation. That
// holds a batch, which each further one takes a step on.
func (v *visit) post() error {
	err := v.readActionForm()
	if err == nil {
		err = v.answerActionForm()
	}
	refusal, refused := errors.AsType[*actionRefusal](err)
	if !refused {
		return err
	}
	screen := struct {
		frame
		Notice notice
	}{
		frame:  v.frame(refusal.title, false),
		Notice: notice{Icon: "warning", Title: refusal.title, Text: refusal.text, Actions: []link{{Text: "Go back", URL: v.postedFrom()}}},
	}
	return v.render(refusal.status, "problem", screen)
}

func (v *visit) readActionForm() error {
	if !sameOrigin(v.r) {
		return errCrossSite
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, 1<<20)
	err := v.r.ParseForm()
	switch {
	case err != nil || !v.r.PostForm.Has("viewer"):
		return errBadForm
	case v.r.PostForm.Get("viewer") != v.viewer():
		return errOtherViewer
	}
	return nil
}

func (v *visit) answerActionForm() error {
	// The work has limits of its own, and its report must not be lost to the server's WriteTimeout.
	pacer := reply.NewPacer(v.w, time.Minute)
	pacer.Pause()
	answer := v.confirmation
	if v.r.PostForm.Has("batch") {
		answer = v.advance
	}
	screen, err := answer()
	pacer.Resume()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "batch", screen)
}

// allowedAction returns the action of that name, if the viewer may use it now.
func (v *visit) allowedAction(name string) (*Action, error) {
	action := v.config.Actions.named(name)
	if action == nil || v.viewerID() == "" || !action.Allowed(v.caller) {
		return nil, errNotAllowed
	}
	return action, nil
}

// postedFrom returns the address of the screen that has the form.
func (v *visit) postedFrom() string { return "?" + v.r.URL.RawQuery }

// scripted reports whether the page's script sent the request.
func scripted(r *http.Request) bool { return r.Header.Get("Listruns-Part") == "batch" }

// sameOrigin is the first of two guards against other sites. The second is that acting
// needs a sealed batch, which they cannot read.
func sameOrigin(r *http.Request) bool {
	var protection http.CrossOriginProtection
	if protection.Check(r) == nil {
		return true
	}
	if r.Header.Get("Sec-Fetch-Site") != "" {
		return false
	}
	// Over plain HTTP a browser sends only Origin, and a proxy may have changed the Host
	// that it is compared with. Another site can set neither of the headers below.
	_, origin, _ := strings.Cut(r.Header.Get("Origin"), "://")
	forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
	return scripted(r) || origin != "" && origin == forwarded
}

// timeFor returns limit, or half of the time that the host gives the request if that is
// less. Middleware may keep the page from lifting a WriteTimeout.
func timeFor(r *http.Request, limit time.Duration) time.Duration {
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	if server != nil && server.WriteTimeout > 0 {
		limit = min(limit, server.WriteTimeout/2)
	}
	if deadline, ok := r.Context().Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	return limit
}

// catchPanic calls a function of the host's, and returns its panic as an error.
func catchPanic(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return call()
}
