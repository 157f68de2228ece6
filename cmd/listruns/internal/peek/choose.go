package peek

import (
	_ "embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/listruns/listruns/storage/codec"
)

//go:embed choose.html
var chooseHTML string

var chooseTemplate = template.Must(template.New("").Parse(chooseHTML))

const mostOffered = 100

// choose serves the choice of a tenant: links to those known, and a form for any other.
func (s *site) choose(w http.ResponseWriter, r *http.Request) {
	type link struct{ Text, URL string }
	view := struct {
		Title    string
		Admitted bool
		Links    []link
		Partial  bool
		Columns  []string
	}{Title: "listruns peek", Admitted: s.admits(r)}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'")
	switch typed := r.URL.Query()["value"]; {
	case !view.Admitted:
		w.WriteHeader(http.StatusUnauthorized)
	case typed != nil:
		http.Redirect(w, r, s.pageOf(strings.Join(typed, codec.Separator)), http.StatusSeeOther)
		return
	default:
		view.Title, view.Columns, view.Partial = s.Title, s.TenantColumns, !s.AllTenants || len(s.Tenants) > mostOffered
		for _, stored := range s.Tenants[:min(len(s.Tenants), mostOffered)] {
			view.Links = append(view.Links, link{strings.ToValidUTF8(strings.ReplaceAll(stored, codec.Separator, " / "), "\uFFFD"), s.pageOf(stored)})
		}
	}
	_ = chooseTemplate.Execute(w, view) // it fails only if the caller has left
}

func (s *site) pageOf(stored string) string { return "/t/" + s.TenantCodec.Encode(stored) + "/" }
