package peek

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/codec"
)

//go:embed pages.html
var pagesHTML string

// stylesheet is that of the runs page, as pages.html links to it.
const stylesheet = "/t/any/?asset=page.css"

var pages = template.Must(template.New("").Parse(pagesHTML))

func render(w http.ResponseWriter, status int, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'")
	w.WriteHeader(status)
	_ = pages.ExecuteTemplate(w, page, data) // it fails only if the caller has left
}

func renderJSON(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has left
}

// choose serves the choice of a tenant: links to those known, and a form for any other.
func (s *site) choose(w http.ResponseWriter, r *http.Request) {
	if typed := r.URL.Query()["value"]; typed != nil {
		http.Redirect(w, r, s.pageOf(strings.Join(typed, codec.Separator)), http.StatusSeeOther)
		return
	}
	const most = 60
	var links []map[string]string
	for _, stored := range s.Tenants[:min(len(s.Tenants), most)] {
		text := strings.ToValidUTF8(strings.ReplaceAll(stored, codec.Separator, " / "), "\uFFFD")
		links = append(links, map[string]string{"Text": text, "URL": s.pageOf(stored)})
	}
	render(w, http.StatusOK, "tenants", map[string]any{
		"Title": s.Title, "Links": links, "Columns": s.TenantColumns, "Partial": !s.AllTenants || len(s.Tenants) > most,
	})
}

func (s *site) pageOf(stored string) string { return "/t/" + s.TenantCodec.Encode(stored) + "/" }

// An indexNotice replaces the answer to a request that ran out of time, which
// says only that the store is unavailable, with the index that the table lacks.
type indexNotice struct {
	http.ResponseWriter
	statements []string
	timeUp     time.Time
	shown      bool
}

func (n *indexNotice) WriteHeader(status int) {
	if n.shown = status == http.StatusServiceUnavailable && time.Now().After(n.timeUp); !n.shown {
		n.ResponseWriter.WriteHeader(status)
		return
	}
	isPage := strings.HasPrefix(n.Header().Get("Content-Type"), "text/html")
	clear(n.Header())
	// It is no 503, since trying again would only read the table again.
	if isPage {
		render(n.ResponseWriter, http.StatusInternalServerError, "index", n.statements)
		return
	}
	renderJSON(n.ResponseWriter, http.StatusInternalServerError, map[string]any{
		"error": "internal_error", "message": "the table needs an index: " + strings.Join(n.statements, "; "),
	})
}

func (n *indexNotice) Write(body []byte) (int, error) {
	if n.shown {
		return len(body), nil
	}
	return n.ResponseWriter.Write(body)
}

// Unwrap is for [http.ResponseController].
func (n *indexNotice) Unwrap() http.ResponseWriter { return n.ResponseWriter }
