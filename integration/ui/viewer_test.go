package ui_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// byCookie signs in to the tenant that a cookie names.
func byCookie(c *runlist.Config, _ *ui.Config) {
	c.Authenticate = func(r *http.Request) (runlist.Caller, error) {
		cookie, err := r.Cookie("tenant")
		if err != nil {
			return runlist.Caller{}, runlist.ErrUnauthenticated
		}
		return runlist.Caller{Tenant: tenant.ID(cookie.Value), Scopes: ann.Scopes}, nil
	}
}

func TestFollowsWhoIsSignedInInAnotherTab(t *testing.T) {
	theirs := newRun(1, time.Hour)
	theirs.ID.Tenant = "globex"
	s := serve(t, inMemory(t), []storage.Run{newRun(0, time.Hour), theirs}, byCookie)
	other, b := newTab(t, s.url), hurried(t, s.url) // the later one is in front
	other.open("")
	other.run(`document.cookie = "tenant=acme"`)
	b.open("")
	b.see(".tenant, td.id", "acme", id(0))
	other.run(`document.cookie = "tenant=globex"`)
	b.see(".tenant, td.id", "globex", id(1))
	other.run(`document.cookie = "tenant=; max-age=0"`)
	b.see(".tenant, td.id, h2", "You are signed out")

	// These screens are not kept current, and check when the viewer comes back.
	comeBack := func() { b.loading(func() { b.run(`dispatchEvent(new Event("focus"))`) }) }
	other.run(`document.cookie = "tenant=acme"`)
	comeBack()
	b.follow("td.id", id(0))
	b.see("#live")
	other.run(`document.cookie = "tenant=globex"`)
	comeBack()
	b.see(".tenant, h2", "globex", "No such run")
}

func TestFollowsAHostThatRedirectsToItsSignIn(t *testing.T) {
	page, err := url.Parse(serve(t, inMemory(t), history()[:1]).url)
	require.NoError(t, err)
	var signedOut atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: page.Scheme, Host: page.Host})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/login":
			_, _ = w.Write([]byte("<h1>Who are you?</h1>"))
		case signedOut.Load():
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(host.Close)
	b := hurried(t, host.URL+page.Path)
	b.open("")
	b.seeRows(id(0))
	signedOut.Store(true)
	b.see("h1, td", "Who are you?")
}
