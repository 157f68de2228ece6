// Package ui serves the runs page: a web page on which people find runs, see how
// many failed and since when, and read why. It is read-only, unless the host gives
// it [Actions] such as Retry and Cancel.
//
//	mux.Handle("/ui/runs/", ui.New(engine, ui.Config{}))
//
// The page shows a viewer what the engine lists for them, and offers only the
// filters and orders that the engine's store has. It brings its own styles and
// script, and works without the script.
package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/listruns/listruns/internal/gate"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// Config fits the page into a host. Every field is optional.
type Config struct {
	// Title heads the page. The default is "Runs".
	Title string

	// BackURL is a way back to the host's other pages, and BackText its text. The
	// default text is "Back".
	BackURL, BackText string

	// SignInURL is where a viewer whom the engine does not know is invited to go.
	// The page adds the parameter "next": the path and query that they asked for.
	SignInURL string

	// SignOutURL, if set, shows a button that posts an empty form there.
	SignOutURL string

	// TenantName returns what to call a caller's tenant in the heading. The default,
	// also for "", is the tenant's id, decoded if package codec has encoded it.
	TenantName func(runlist.Caller) string

	// Subject returns the id that a caller has as the subject of a run, or "".
	// It turns on the filter "My runs".
	Subject func(runlist.Caller) string

	// RunURL returns the address of the host's own page for a run, to which rows
	// then lead, or "" for the page that this package has. The run has only the
	// members that a row shows.
	RunURL func(*storage.Run) string

	// Notice returns a warning to show above a caller's list, as plain text, or "". It
	// is called after the list has been read and counted.
	Notice func(runlist.Caller) string

	// Labels are names of labels that the menu offers first. It also offers those
	// that the store declares, and those of the runs on the screen.
	Labels []string

	// Columns are names of labels that the list shows as columns, at most four. A viewer
	// can choose others.
	Columns []string

	// Sections are added to each run's page, in this order, below its error.
	Sections []Section

	// Actions are what viewers can do to runs.
	Actions Actions
}

// New returns the page's handler. It asks the engine's Config.Authenticate who
// the viewer is, on every request.
//
// The handler does not look at the path. Every view is a query string, so it can
// be mounted at any address, in any router and behind any proxy.
//
// New panics if config.Actions or a section lacks something that it requires, or if
// config.Columns is not as its comment says.
func New(engine *runlist.Engine, config Config) http.Handler {
	if err := cmp.Or(config.Actions.validate(), validateColumns(config.Columns), validateSections(config.Sections)); err != nil {
		panic("runlist/ui: " + err.Error())
	}
	config.Actions.List = slices.Clone(config.Actions.List)
	config.Columns, config.Sections = slices.Clone(config.Columns), slices.Clone(config.Sections)
	config.Title = cmp.Or(config.Title, "Runs")
	config.BackText = cmp.Or(config.BackText, "Back")
	return &handler{engine: engine, offer: engine.Offer(), config: config, site: loadSite(), policy: policy(&config)}
}

type handler struct {
	engine  *runlist.Engine
	offer   runlist.Offer
	config  Config
	site    *site
	policy  string // Content-Security-Policy
	streams streams
	acting  runLocks
}

// A visit is one request.
type visit struct {
	*handler
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	caller runlist.Caller // zero until the viewer is known
	view   view

	// lease counts the runs of the engine's latest answer against its bound on memory.
	// A visit therefore keeps nothing large from one answer when it asks for the next.
	lease gate.Lease
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.offer.Disabled {
		http.NotFound(w, r)
		return
	}
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
	case len(h.config.Actions.List) == 0:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The runs page is read-only.", http.StatusMethodNotAllowed)
		return
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		http.Error(w, "The runs page does not take this method.", http.StatusMethodNotAllowed)
		return
	}
	if name := r.URL.Query().Get("asset"); name != "" {
		h.site.serveAsset(w, r, name)
		return
	}
	v := &visit{handler: h, w: w, r: r, ctx: r.Context()}
	defer v.lease.Keep(0)
	if err := v.answer(); err != nil {
		v.explain(err)
	}
}

// answer sends what the address asks for, or sends nothing and returns the reason.
func (v *visit) answer() error {
	caller, err := v.engine.Authenticate(v.r)
	if err != nil {
		return err
	}
	v.caller, v.ctx = caller, gate.WithLease(caller.Context, v.engine, &v.lease)
	var ask ask
	if v.view, ask, err = parseAddress(v.r, caller.Tenant, &v.offer); err != nil {
		return err
	}
	switch {
	case v.r.Method == http.MethodPost:
		return v.post()
	case ask.redirect:
		// http.Redirect would put a path before it, which a proxy may have changed.
		v.w.Header().Set("Location", v.view.address())
		v.w.WriteHeader(http.StatusSeeOther)
		return nil
	case ask.run != "":
		return v.showRun(&ask)
	case ask.part == "suggestions":
		all, err := v.suggestions(ask.search)
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "suggestions", all)
	case ask.download != "" && ask.searched:
		return &runlist.RequestError{Field: "search", Message: "a download takes filter or q, not search"}
	case ask.download != "":
		return v.download(ask.download)
	default:
		return v.showList(&ask)
	}
}
