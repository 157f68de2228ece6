package ui

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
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

	search   string // as typed in the box
	searched bool   // search replaces what the box held, even if it is empty

	menu, find string // the open menu, named like a summary's group, and the text to find in it
	part       string // "rows", "menu" or "suggestions", if the script wants no more than that
	download   string // a format
	redirect   bool   // the view has a better address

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
		run: take("run"), member: take("member"),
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
	if a.redirect = query.Has("from") || query.Has("to"); a.redirect {
		if err := v.clock.translateRange(query); err != nil {
			return v, a, err
		}
	}
	req, err := runlist.ParseRequest(query)
	if err != nil {
		return v, a, err
	}
	a.skip = req.Skip
	v.list = runlist.Request{Tenant: t, Terms: req.Terms, Sort: req.Sort, Order: req.Order, Limit: req.Limit}
	if expr, ok := filter.Find[filter.Expr](req.Terms); ok {
		v = v.without(expr)
		v.expr = normalParts(expr)
	}
	if retrying {
		v = v.without(underWay)
		v.retrying = retryingTest(offer)
	}
	if v.created() != (filter.Range{}) {
		v.last = nil
	}
	return v, a, nil
}

// translateRange replaces the range form's fields, which are times on the
// viewer's clock, with since and until. The earlier of them is the start.
func (c clock) translateRange(query url.Values) error {
	for field, param := range map[string]string{"from": "since", "to": "until"} {
		s := query.Get(field)
		if query.Del(field); s == "" {
			continue
		}
		t, err := time.ParseInLocation(formLayout, s, c.zone)
		if err != nil {
			return mistake(field, s, "a date and time such as 2026-03-10T14:30")
		}
		query.Set(param, t.UTC().Format(time.RFC3339))
	}
	if since, until := query.Get("since"), query.Get("until"); until != "" && since > until {
		query.Set("since", until)
		query.Set("until", since)
	}
	return nil
}

func mistake(param, value, want string) error {
	return &runlist.RequestError{Field: param, Message: fmt.Sprintf("%s %s is not %s", param, ident.Quote(value), want)}
}
