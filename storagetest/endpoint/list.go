package endpoint

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

const (
	paramLimit    = "limit"
	paramCursor   = "cursor"
	paramWorkflow = "workflowId"
	paramStatus   = "status"
)

// A query is the parameters of GET /runs.
type query map[string]string

func (q query) with(name, value string) query {
	changed := query{}
	maps.Copy(changed, q)
	changed[name] = value
	return changed
}

func (q query) limit(n int) query { return q.with(paramLimit, strconv.Itoa(n)) }

// An object is a JSON object. A struct would match its keys in any case.
type object map[string]json.RawMessage

// text returns a member that is a string, or "".
func (o object) text(key string) (s string) {
	_ = json.Unmarshal(o[key], &s) // any other type leaves it empty
	return s
}

// A run is what the rules compare of a snapshot.
type run struct {
	id, workflow, status string
}

// tenant returns "" if the id is not bound.
func (r run) tenant() string {
	if t, _, bound := strings.Cut(r.id, "/"); bound {
		return t
	}
	return ""
}

// A page is an answer with status 200, read as leniently as it can be, so that
// one fault of form fails one rule.
type page struct {
	*response
	members   object
	snapshots []object
	runs      []run
	next      string
}

// get asks for the run list.
func (p *probe) get(token string, q query) *response {
	u, values := p.root.JoinPath("runs"), url.Values{}
	for name, value := range q {
		values.Set(name, value)
	}
	u.RawQuery = values.Encode()
	return p.send(http.MethodGet, u, token, nil)
}

// page fails unless r holds a list of runs.
func (r *response) page() *page {
	if r.status != http.StatusOK {
		var cause string
		if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
			cause = "the token is wrong, or lacks the scope runs:read"
		}
		rule.FailBecause(cause, r.request, r.got(), rule.Line("want", "200"))
	}
	p := &page{response: r}
	if json.Unmarshal(r.body, &p.members) != nil || json.Unmarshal(p.members["runs"], &p.snapshots) != nil {
		rule.FailBecause("the path is served by something other than an OpenWOP run list", r.request,
			rule.Line("got", "200, %d bytes of %s", len(r.body), plain(r.header.Get("Content-Type"))), rule.Line("want", `{"runs":[…]}`))
	}
	for _, s := range p.snapshots {
		p.runs = append(p.runs, run{s.text("runId"), s.text("workflowId"), s.text("status")})
	}
	p.next = p.members.text("nextCursor")
	return p
}

// A walk is consecutive pages from the start of a list.
type walk struct {
	pages []*page
	runs  []run
	ended bool // otherwise the check stopped
}

// walk follows at most so many pages. It sends all of q with each cursor, since
// a host's cursor need not carry the filters.
func (p *probe) walk(token string, q query, pages int) *walk {
	w := new(walk)
	for !w.ended && len(w.pages) < pages {
		page := p.get(token, q).page()
		w.pages, w.runs, w.ended = append(w.pages, page), append(w.runs, page.runs...), page.next == ""
		q = q.with(paramCursor, page.next)
	}
	return w
}

// sampleSize is about how many runs stand for a list. It keeps the load on a
// host with millions the same as on one with hundreds.
const sampleSize = 60

// sample returns the start of a token's list, in the largest pages that hold it.
func (p *probe) sample(token string) *walk {
	limit := min(p.advertised.MaxPageSize, sampleSize)
	return p.walk(token, query{}.limit(limit), (sampleSize+limit-1)/limit)
}

// mustAgree fails unless a walk of q holds the sample's runs that match, in the
// same order. Runs that come, go or change meanwhile do not count.
func (p *probe) mustAgree(before *walk, q query, pages int, match func(run) bool) *walk {
	w := p.walk(p.Token, q, pages)
	if got, want := overlap(w, before.runs, match); !slices.Equal(got, want) {
		now := p.sample(p.Token).runs
		steady := slices.DeleteFunc(slices.Clone(before.runs), func(r run) bool { return !slices.Contains(now, r) })
		got, want = overlap(w, steady, match)
		if !slices.Equal(got, want) {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			first := w.pages[0].request
			first.Text += ", and its next pages"
			rule.Fail(first, showIDs("got", got, same), showIDs("want", want, same))
		}
	}
	return w
}

// overlap returns the known runs that match: as w has them, and as it should.
func overlap(w *walk, known []run, match func(run) bool) (got, want []string) {
	for _, r := range known {
		if match(r) && !slices.Contains(want, r.id) {
			want = append(want, r.id)
		}
	}
	for _, r := range w.runs {
		if slices.Contains(want, r.id) && !slices.Contains(got, r.id) {
			got = append(got, r.id)
		}
	}
	if !w.ended {
		want = want[:len(got)]
	}
	return got, want
}

// showIDs prints the part of a list around an index.
func showIDs(label string, ids []string, around int) report.Detail {
	first := max(0, around-1)
	last := min(len(ids), first+4)
	var parts []string
	if first > 0 {
		parts = append(parts, fmt.Sprintf("(%d more)", first))
	}
	for _, id := range ids[first:last] {
		parts = append(parts, plain(id))
	}
	if last < len(ids) {
		parts = append(parts, fmt.Sprintf("(%d more)", len(ids)-last))
	}
	return rule.Line(label, "[%s]", strings.Join(parts, ", "))
}

// each fails at the first run of w for which fault returns a complaint.
func (w *walk) each(fault func(run) string) {
	for _, page := range w.pages {
		for _, r := range page.runs {
			if complaint := fault(r); complaint != "" {
				rule.Fail(page.request, rule.Line("got", "%s, %s", plain(r.id), complaint))
			}
		}
	}
}

func (w *walk) index(id string) int {
	return slices.IndexFunc(w.runs, func(r run) bool { return r.id == id })
}
