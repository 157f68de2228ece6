package main

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

const (
	pagePath    = "/ui/"
	signInPath  = pagePath + "sign-in"
	signOutPath = pagePath + "sign-out"

	cookieName = "host_session"
)

// sessionKey finds a session's secret in a context. Only the runs page puts one there.
type sessionKey struct{}

func subjectID(c runlist.Caller) string {
	subject, _ := c.Context.Value(subjectKey{}).(storage.Subject)
	return subject.ID
}

// mountPage adds the runs page, and signing in and out of it.
func (h *host) mountPage(mux *http.ServeMux, config ui.Config) {
	config.SignInURL, config.SignOutURL, config.Subject = signInPath, signOutPath, subjectID
	page := ui.New(h.list, config)
	mux.HandleFunc(pagePath+"{$}", func(w http.ResponseWriter, r *http.Request) {
		if cookie, err := r.Cookie(cookieName); err == nil {
			r = r.WithContext(context.WithValue(r.Context(), sessionKey{}, cookie.Value))
		} else if r.URL.RawQuery == "" && runlist.BearerToken(r) == "" && r.Header.Get("Sec-Fetch-Dest") != "empty" {
			// A newcomer at the front door, and not the open page's own refresh.
			http.Redirect(w, r, signInPath, http.StatusSeeOther)
			return
		}
		page.ServeHTTP(w, r)
	})
	mux.Handle("GET /{$}", http.RedirectHandler(pagePath, http.StatusFound))
	mux.HandleFunc("GET "+signInPath, func(w http.ResponseWriter, r *http.Request) { showSignIn(w, r, http.StatusOK, "") })

	sameOrigin := http.NewCrossOriginProtection()
	mux.Handle("POST "+signInPath, sameOrigin.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
		h.signIn(w, r, r.PostFormValue("token"))
	})))
	mux.Handle("POST "+signOutPath, sameOrigin.Handler(http.HandlerFunc(h.signOut)))
}

func (h *host) signIn(w http.ResponseWriter, r *http.Request, token string) {
	secret, err := h.startSession(r.Context(), strings.TrimSpace(token))
	switch refusal, refused := errors.AsType[runlist.Refusal](err); {
	case refusal == runlist.ErrForbidden:
		showSignIn(w, r, http.StatusForbidden, "This token lacks the scope runs:read. Use one that has it.")
	case refusal == runlist.ErrCredentialRevoked:
		showSignIn(w, r, http.StatusUnauthorized, "This token has been revoked. Ask for a new one.")
	case refused:
		showSignIn(w, r, http.StatusUnauthorized, "This token is not valid. Check that you have pasted all of it.")
	case err != nil:
		showFailure(w, r, err, "The database did not answer. Try again in a moment.")
	default:
		setSession(w, r, secret, int(sessionLifetime.Seconds()))
		// Every view is a query string, so nothing else of next is needed, or trusted.
		_, view, _ := strings.Cut(r.FormValue("next"), "?")
		query, _ := url.ParseQuery(view) // what parses is kept
		http.Redirect(w, r, (&url.URL{Path: pagePath, RawQuery: query.Encode()}).String(), http.StatusSeeOther)
	}
}

func (h *host) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(cookieName); err == nil {
		if err := h.endSession(r.Context(), cookie.Value); err != nil {
			showFailure(w, r, err, "You are still signed in, because the database did not answer. Go back and try again.")
			return
		}
	}
	setSession(w, r, "", -1)
	http.Redirect(w, r, signInPath, http.StatusSeeOther)
}

// setSession uses Lax, so that a link to a run from a chat opens signed in.
func setSession(w http.ResponseWriter, r *http.Request, secret string, maxAge int) {
	w.Header().Set("Cache-Control", "no-store")
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: secret, Path: pagePath, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: overHTTPS(r),
	})
}

// overHTTPS also knows it behind a proxy that says nothing, since a browser names
// the origin of each form that it posts.
func overHTTPS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https://")
}

var (
	//go:embed signin.html
	signInHTML string
	signInPage = template.Must(template.New("").Parse(signInHTML))
)

func showSignIn(w http.ResponseWriter, r *http.Request, status int, problem string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = signInPage.Execute(w, object{"Problem": problem, "Next": r.FormValue("next")}) // a client that has gone cannot be told
}

func showFailure(w http.ResponseWriter, r *http.Request, err error, problem string) {
	slog.ErrorContext(r.Context(), "request failed", "route", r.Pattern, "error", err)
	showSignIn(w, r, http.StatusServiceUnavailable, problem)
}
