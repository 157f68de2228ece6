package peek

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/tenants"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
)

// choose serves the choice of a tenant: links to those known, and a form for any other.
func (s *site) choose(w http.ResponseWriter, r *http.Request) {
	list, err := s.Tenants.List(r.Context())
	if err != nil {
		s.offer(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	s.known.Store(&list)
	typed := r.URL.Query()["value"]
	if typed == nil {
		s.offer(w, http.StatusOK, "")
		return
	}
	found, err := s.Tenants.Find(r.Context(), list, s.engine, strings.Join(typed, codec.Separator))
	if err != nil {
		s.offer(w, statusOf(err), err.Error())
		return
	}
	http.Redirect(w, r, "/t/"+url.PathEscape(string(found.ID))+"/", http.StatusSeeOther)
}

func (s *site) offer(w http.ResponseWriter, status int, problem string) {
	const most = 60
	list := s.known.Load()
	if problem != "" {
		problem = strings.ToUpper(problem[:1]) + problem[1:] + "."
	}
	render(w, status, "tenants", map[string]any{
		"Title": s.Title, "Problem": problem, "Columns": s.Tenants.Columns(),
		"Tenants": list.Tenants[:min(len(list.Tenants), most)], "Partial": !list.Whole || len(list.Tenants) > most,
	})
}

func statusOf(err error) int {
	if errors.Is(err, tenants.ErrUnknown) {
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

// withTenant replaces the tenant in a path, which may be a name or a stored value, with its id.
func (s *site) withTenant(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		typed := r.PathValue("tenant")
		if typed == "" || !s.admits(r) { // a stranger does not learn which tenants there are
			next.ServeHTTP(w, r)
			return
		}
		found, err := s.Tenants.Find(r.Context(), *s.known.Load(), s.engine, typed)
		switch {
		case err == nil:
			r.SetPathValue("tenant", string(found.ID))
			next.ServeHTTP(w, r)
		case strings.HasSuffix(r.URL.Path, "/"):
			s.offer(w, statusOf(err), err.Error())
		case errors.Is(err, tenants.ErrUnknown):
			renderJSON(w, http.StatusNotFound, map[string]any{"error": "not_found", "message": err.Error()})
		default:
			renderJSON(w, http.StatusServiceUnavailable, map[string]any{"error": "service_unavailable", "message": err.Error()})
		}
	})
}

func (s *site) tenantName(caller runlist.Caller) string {
	known := s.known.Load().Tenants
	i := slices.IndexFunc(known, func(t tenants.Tenant) bool { return t.ID == caller.Tenant })
	if i < 0 {
		return names.Tenant(string(caller.Tenant))
	}
	return known[i].Name
}
