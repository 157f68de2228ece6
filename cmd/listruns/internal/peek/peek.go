// Package peek serves the runs page and the lists of every tenant of a store to
// whoever has one token.
package peek

import (
	"cmp"
	"context"
	"crypto/subtle"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/tenants"
	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Config sets up the site.
type Config struct {
	Title, Token string
	Logger       *slog.Logger
	Warn         func(problem string) // is told once of each reason that rows cannot be listed whole

	Tenants     *tenants.Directory
	OtherStatus filter.Status // of a run whose stored status is not mapped

	// Timeout is how long a page may take. MissingIndex has the statements to show
	// when one does, if the table lacks the index for the list's order.
	Timeout      time.Duration
	MissingIndex []string
}

type site struct {
	Config
	mux      *http.ServeMux
	engine   *runlist.Engine
	problems Problems

	first tenants.Tenant               // the one at the top
	known atomic.Pointer[tenants.List] // as of the latest choice
}

// New returns the site. A tenant's page is at /t/TENANT/, with runs, browse and
// browse/summary below it. At the top are the same of the first tenant, except
// that the page gives way to a choice if there are several.
func New(ctx context.Context, store storage.Storage, c Config) (http.Handler, error) {
	s := &site{Config: c, mux: http.NewServeMux(), problems: Problems{Warn: c.Warn}, first: tenants.Tenant{ID: "default"}}
	list, err := c.Tenants.List(ctx)
	if err != nil {
		return nil, err
	}
	s.known.Store(&list)
	if len(list.Tenants) > 0 {
		s.first = list.Tenants[0]
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		return nil, err
	}
	s.engine, err = runlist.New(store, runlist.Config{
		Keys: keys, Authenticate: s.authenticate, Observe: s.problems.Observe, Logger: c.Logger, MaxPageSize: 1000,
		Timeout: c.Timeout, Budget: c.Timeout / 4, // a table without indexes takes longer to count than a host's
	})
	if err != nil {
		return nil, err
	}
	page := ui.Config{Title: c.Title, TenantName: s.tenantName, Notice: func(runlist.Caller) string { return s.problems.notice(string(c.OtherStatus)) }}
	if c.Tenants.Columns() != nil {
		page.BackURL, page.BackText = "/tenants", "Tenants"
		s.mux.Handle("GET /tenants", s.guard(http.HandlerFunc(s.choose)))
	}
	runsPage := s.guard(s.withTenant(ui.New(s.engine, page)))
	s.mux.Handle("GET /t/{tenant}/{$}", runsPage)
	s.mux.Handle("GET /style", s.guard(ui.New(s.engine, page)))
	if len(list.Tenants) == 1 && list.Whole {
		s.mux.Handle("GET /{$}", runsPage)
	} else {
		s.mux.Handle("GET /{$}", s.guard(http.HandlerFunc(s.choose)))
	}
	for _, root := range []string{"GET ", "GET /t/{tenant}"} {
		s.mux.Handle(root+"/runs", s.withTenant(s.engine))
		s.mux.Handle(root+"/browse", s.withTenant(s.engine.Browse()))
		s.mux.Handle(root+"/browse/summary", s.withTenant(s.engine.Summary()))
		s.mux.HandleFunc(root+"/.well-known/openwop", func(w http.ResponseWriter, _ *http.Request) {
			renderJSON(w, http.StatusOK, map[string]any{
				"protocolVersions": []string{"2.0"}, "preferredVersion": "2.0", "runList": s.engine.Capability(),
			})
		})
	}
	return s, nil
}

// ServeHTTP moves the token from the link to a cookie, so that the page's own links need none.
func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if query := r.URL.Query(); query.Has("token") {
		token := query.Get("token")
		if s.isToken(token) {
			http.SetCookie(w, &http.Cookie{Name: cookieName(r), Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
		query.Del("token")
		r = r.Clone(r.Context())
		r.URL.RawQuery = query.Encode()
		r.Header.Set("Authorization", "Bearer "+token)
	}
	w.Header().Set("Referrer-Policy", "no-referrer")
	if s.MissingIndex != nil {
		w = &indexNotice{ResponseWriter: w, statements: s.MissingIndex, timeUp: time.Now().Add(s.Timeout)}
	}
	s.mux.ServeHTTP(w, r)
}

// guard tells a viewer without the token where to get it.
func (s *site) guard(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admits(r) || r.URL.RequestURI() == stylesheet {
			page.ServeHTTP(w, r)
		} else {
			render(w, http.StatusUnauthorized, "stranger", nil)
		}
	})
}

// cookieName has the port, since a browser shares one host's cookies among all its ports.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "listruns-peek-" + port
}

func (s *site) isToken(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.Token)) == 1
}

func (s *site) admits(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return s.isToken(runlist.BearerToken(r)) || err == nil && s.isToken(cookie.Value)
}

func (s *site) authenticate(r *http.Request) (runlist.Caller, error) {
	if !s.admits(r) {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}
	id := cmp.Or(tenant.ID(r.PathValue("tenant")), s.first.ID)
	return runlist.Caller{Tenant: id, Scopes: []string{runlist.ScopeRead}}, nil
}
