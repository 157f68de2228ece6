package ui

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/tenant"
)

// An ask is what an address wants beyond its view. Links do not inherit it.
type ask struct {
	cursor   string
	skip     int
	backward bool // the cursor leads towards the start of the list
	outdated bool // the cursor has reached that start, and was dropped

	search   string // as typed in the box
	searched bool   // search replaces what the box held, even if it is empty

	menu, find string // the open menu, named like a summary's group, and the text to find in it
	part       string // of the screen, if the script wants no more than that
	download   string // a format
	missed     string // the format of a download that did not start
	redirect   bool   // the view has a better address

	unknown []string // parameters that mean nothing here

	run     string
	created time.Time // of the run, if the address says
	member  string
	section int // of the member, from 1; 0 for all of it
}

// parseAddress takes the page's own parameters, and leaves the rest to browse.
func parseAddress(r *http.Request, t tenant.ID, offer *runlist.Offer) (v view, a ask, err error) {
	query, err := reply.Query(r, token.MaxLen)
	if err != nil {
		return v, a, &runlist.RequestError{Message: err.Error()}
	}
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}
	if v.clock, err = newClock(r, take("zone")); err != nil {
		return v, a, err
	}
	if v.last, err = parsePreset(take("last")); err != nil {
		return v, a, err
	}
	if v.columns, err = takeColumns(query); err != nil {
		return v, a, err
	}
	searched, retrying := query.Has("search"), take("retrying") != ""
	a = ask{
		search: take("search"), searched: searched,
		cursor: take("cursor"), backward: take("back") != "",
		menu: take("menu"), find: take("find"), part: r.Header.Get("Listruns-Part"), download: take("download"),
		missed: take("missed"), run: take("run"), member: take("member"),
	}
	if s := take("created"); s != "" {
		if a.created, err = filter.ParseTime(s); err != nil {
			return v, a, mistake("created", s, "an RFC 3339 time")
		}
	}
	if s := take("section"); s != "" {
		if a.section, err = strconv.Atoi(s); err != nil || a.section < 1 {
			return v, a, mistake("section", s, "a number from 1")
		}
	}
	a.redirect = query.Has("from") || query.Has("to")
	from, to := take("from"), take("to")
	// Only a screen can say what it has ignored. Anything else is refused.
	a.unknown = takeUnknown(query)
	if len(a.unknown) > 0 && (a.download != "" || a.redirect || r.Method == http.MethodPost) {
		query.Set(a.unknown[0], "")
	}
	req, err := runlist.ParseRequest(query)
	if err != nil {
		return v, a, err
	}
	a.skip, v.refused = req.Skip, ^offer.Terms
	v.list = runlist.Request{Tenant: t, Terms: req.Terms, Sort: req.Sort, Order: req.Order, Limit: req.Limit}
	if expr, ok := filter.Find[filter.Expr](req.Terms); ok {
		v = v.without(expr)
		v.expr = normalParts(expr)
	}
	if retrying {
		v = v.without(underWay)
		v.retrying = retryingTest(offer)
	}
	if v.fixedRange() != (filter.Range{}) {
		v.last = nil
	}
	if a.redirect {
		v, err = v.withForm(from, to)
	}
	return v, a, err
}

// trackers are what mail, chat and analytics add to a link, beside those that begin with utm_.
var trackers = []string{"_ga", "_gl", "_hsenc", "_hsmi", "fbclid", "gclid", "mc_cid", "mc_eid", "mkt_tok", "msclkid"}

// takeUnknown removes the parameters that browse does not have. It returns those that may
// be a mistyped filter, which is all but the trackers.
func takeUnknown(query url.Values) (unknown []string) {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if _, err := runlist.ParseRequest(url.Values{name: nil}); err == nil {
			continue
		}
		query.Del(name)
		if !strings.HasPrefix(name, "utm_") && !slices.Contains(trackers, name) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

func mistake(param, value, want string) error {
	return &runlist.RequestError{Field: param, Message: fmt.Sprintf("%s %s is not %s", param, ident.Quote(value), want)}
}
