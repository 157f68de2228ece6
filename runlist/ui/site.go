package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/reply"
)

var (
	//go:embed templates
	templateFiles embed.FS

	//go:embed assets/style assets/script
	assetFiles embed.FS
	//go:embed assets/icon.svg
	icon []byte
)

// A site is what all handlers share.
type site struct {
	templates *template.Template
	styles    []byte
	script    []byte
	version   string // changes with the assets, so that browsers may keep them
}

var loadSite = sync.OnceValue(func() *site {
	styles := join("assets/style", "base.css", "widths.css")
	script := join("assets/script", "base.js", "start.js")
	sum := sha256.Sum256(bytes.Join([][]byte{styles, script, icon}, nil))
	return &site{template.Must(template.ParseFS(templateFiles, "templates/*")), styles, script, fmt.Sprintf("%x", sum[:6])}
})

// join makes one asset of a folder's files, which come in alphabetical order between first
// and last. They cannot import each other, as the handler has no paths.
func join(folder, first, last string) (asset []byte) {
	first, last = path.Join(folder, first), path.Join(folder, last)
	others, _ := fs.Glob(assetFiles, folder+"/*") // the pattern is valid
	others = slices.DeleteFunc(others, func(name string) bool { return name == first || name == last })
	for _, name := range slices.Concat([]string{first}, others, []string{last}) {
		part, err := assetFiles.ReadFile(name)
		if err != nil {
			panic(err)
		}
		asset = append(asset, part...)
	}
	return asset
}

func (s *site) serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	var content []byte
	var contentType string
	switch name {
	case "page.css":
		content, contentType = s.styles, "text/css; charset=utf-8"
	case "page.js":
		content, contentType = s.script, "text/javascript; charset=utf-8"
	case "icon.svg":
		content, contentType = icon, "image/svg+xml"
	default:
		http.NotFound(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("ETag", `"`+s.version+`"`)
	h.Set("Cache-Control", "no-cache")
	if r.URL.Query().Get("v") == s.version {
		h.Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func policy(c *Config) string {
	const sources = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'self'; form-action 'self'"
	if c.SignOutURL != "" {
		// Browsers hold a form's redirects to the policy too, and signing out often
		// ends at an identity provider.
		return sources + " https:"
	}
	return sources
}

// render sends a template's output, whole or not at all.
func (v *visit) render(status int, name string, data any) error {
	body := bytes.NewBuffer(make([]byte, 0, 64<<10))
	if err := v.site.templates.ExecuteTemplate(body, name, data); err != nil {
		return err
	}
	v.send(status, "text/html; charset=utf-8", body.Bytes())
	return nil
}

// send sends body, which is all that the visit still has in memory.
func (v *visit) send(status int, contentType string, body []byte) {
	v.lease.Keep(cap(body))
	v.w.Header().Set("Referrer-Policy", "same-origin")
	v.w.Header().Set(viewerHeader, v.viewer())
	reply.Write(v.w, v.r, status, contentType, reply.Header{Key: "Content-Security-Policy", Value: v.policy}, body)
}
