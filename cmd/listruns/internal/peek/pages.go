package peek

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
)

//go:embed pages.html
var pagesHTML string

// stylesheet is that of the runs page, as pages.html links to it.
const stylesheet = "/style?asset=page.css"

var pages = template.Must(template.New("").Funcs(template.FuncMap{"count": terminal.Count}).Parse(pagesHTML))

func render(w http.ResponseWriter, status int, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'")
	w.WriteHeader(status)
	_ = pages.ExecuteTemplate(w, page, data) // it fails only if the caller has left
}

func renderJSON(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has left
}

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
