package ui

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A notice stands in for runs. It says what happened, and what to do.
type notice struct {
	Icon, Title, Text string
	Actions           []link
}

// explain answers with a notice for err. The text of a host's or a store's error
// goes only to the log.
func (v *visit) explain(err error) {
	status, n := v.noticeFor(err)
	if status >= http.StatusInternalServerError {
		v.log(err)
	}
	passing := status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
	if query := v.r.URL.Query(); passing && query.Has("download") {
		query.Del("download")
		n.Text = "The download did not start. " + n.Text
		n.Actions = append(n.Actions, link{Text: "Go back", URL: "?" + query.Encode()})
	}
	screen := struct {
		frame
		Notice notice
	}{v.frame(n.Title, passing), n}
	if err := v.render(status, "problem", screen); err != nil {
		v.log(err)
		http.Error(v.w, n.Title, status)
	}
}

func (v *visit) noticeFor(err error) (int, notice) {
	retry := []link{{Text: "Try again", URL: "?" + v.r.URL.RawQuery}}
	home := []link{{Text: "Show all runs", URL: v.view.cleared().address()}}
	asked, _ := err.(*runlist.RequestError) //nolint:errorlint // a wrapped one is the store's own, not this viewer's
	refusal, refused := errors.AsType[runlist.Refusal](err)
	limit, limited := errors.AsType[*runlist.RateLimit](err)
	_, breach := errors.AsType[*storage.Breach](err)
	switch {
	case asked != nil && asked.Field == "cursor":
		return http.StatusBadRequest, notice{"clock", "This page of the list has expired",
			"Its link is too old, or was made for another list. The filters still work.",
			[]link{{Text: "Go to the first page", URL: v.view.address()}}}
	case asked != nil:
		return http.StatusBadRequest, notice{"warning", "This address cannot be shown", asked.Message + ".", home}
	case errors.Is(err, errNoRun):
		return http.StatusNotFound, notice{"search", "No such run", "It may have been deleted, or it is not among the runs that you can see.",
			[]link{{Text: "Go to the list", URL: v.view.address()}}}
	case refusal == runlist.ErrForbidden:
		return http.StatusForbidden, notice{"lock", "You may not see these runs",
			"Ask an administrator for the right to read runs.", v.signIn("Sign in as someone else")}
	case refused:
		n := notice{"lock", "You are signed out", "Sign in to see the runs.", v.signIn("Sign in")}
		if n.Actions == nil {
			n.Text, n.Actions = "Sign in to this site, then try again.", retry
		}
		return http.StatusUnauthorized, n
	case limited:
		reply.RetryAfter(v.w, limit.RetryAfter)
		return http.StatusTooManyRequests, notice{"clock", "Too many requests", "Wait a moment, then try again.", retry}
	case breach:
		return http.StatusInternalServerError, notice{"warning", "The runs cannot be shown",
			"The store gave an answer that cannot be right. Tell whoever runs this site; the cause is in its log.", retry}
	}
	reply.RetryAfter(v.w, 0)
	return http.StatusServiceUnavailable, notice{"warning", "The runs cannot be reached",
		"The service that holds them is down or too slow. If this lasts, tell whoever runs this site; the cause is in its log.", retry}
}

func (v *visit) signIn(text string) []link {
	address, err := url.Parse(v.config.SignInURL)
	if err != nil || v.config.SignInURL == "" {
		return nil
	}
	query := address.Query()
	query.Set("next", v.r.RequestURI) // r.URL may have lost a prefix
	address.RawQuery = query.Encode()
	return []link{{Text: text, URL: address.String()}}
}

func (v *visit) log(err error) {
	if !errors.Is(v.ctx.Err(), context.Canceled) {
		v.engine.Logger().LogAttrs(v.ctx, slog.LevelError, "runlist/ui: request failed",
			slog.String("tenant", string(v.caller.Tenant)), slog.Any("error", err))
	}
}
