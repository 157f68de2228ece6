package endpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// tick is longer than the unit of a host's clock. A host may keep whole seconds,
// and order the runs of one second as it likes.
const tick = 1100 * time.Millisecond

var listRules = []rule.Rule[*probe]{{
	Name:  "discovery/record",
	Says:  "the discovery document needs no credential, and its runList, if any, has a maxPageSize from 1 to 1000 and known filters",
	Cause: "the URL is not the API's root, or the record is written by hand",
	Check: (*probe).discover,
}, {
	Name:  "discovery/not_advertised",
	Says:  "a host that does not advertise runList answers 404 not_found",
	Cause: "the list is mounted, but its record is missing from the root of the discovery document",
	Check: func(p *probe) {
		rule.Need(p.discovered, "discovery/record failed")
		rule.Need(p.advertised == nil, "the host advertises runList")
		p.get(p.Token, nil).mustBe(http.StatusNotFound, "not_found")
	},
}, {
	Name:  "list/answers",
	Says:  "GET /runs answers 200 with a list of runs",
	Cause: "the list is advertised but not mounted at /runs, or its store fails",
	Check: func(p *probe) {
		p.needAdvertised()
		p.get(p.Token, nil).page()
		p.answers = true
	},
}, {
	Name:  "list/created",
	Says:  "a run that the caller creates appears in its list",
	Cause: "the list hides some statuses, is cached, or reads another store than POST /runs writes",
	Check: func(p *probe) {
		p.needCreate()
		ids := p.create(p.Token, 5)
		p.tenant = run{id: ids[0]}.tenant()
		p.await(p.Token, ids)
		p.created = ids
	},
}, {
	Name:  "list/newest_first",
	Says:  "a run is listed before those that were created earlier",
	Cause: "the list is sorted oldest first, or by id",
	Check: func(p *probe) {
		p.needCreate()
		rule.Need(p.created != nil, "list/created failed")
		w := p.await(p.Token, p.created)
		if slices.IsSortedFunc(p.created, func(a, b string) int { return w.index(b) - w.index(a) }) {
			return
		}
		p.pause(tick)
		later := p.create(p.Token, 3)
		w = p.await(p.Token, slices.Concat(p.created, later))
		for _, newer := range later {
			for _, older := range p.created {
				if w.index(older) < w.index(newer) {
					rule.Fail(w.pages[0].request, rule.Line("got", "%s before %s, which was created over a second later", plain(older), plain(newer)))
				}
			}
		}
	},
}, {
	Name:  "list/envelope",
	Says:  "a page is application/json with runs, an array, and nothing else but a nextCursor of 1 to 2048 characters",
	Cause: "an empty list is sent as null, the last page has an empty or null nextCursor, or a member is added",
	Check: func(p *probe) {
		p.needList()
		pages := append(p.sample(p.Token).pages, p.walk(p.Token, query{}.limit(1), 1).pages...)
		if p.offers(paramWorkflow) { // a page that is both empty and the last
			pages = append(pages, p.get(p.Token, query{paramWorkflow: noSuchWorkflow}).page())
		}
		for _, page := range pages {
			if err := page.validate(); err != nil {
				rule.Fail(page.request, rule.Line("got", "%v", err))
			}
		}
	},
}, {
	Name:  "list/snapshots",
	Says:  "each run has a bound runId, a workflowId, a status, an owner and an eventLogSchemaVersion",
	Cause: "the list sends rows or summaries, not the snapshots of GET /runs/{runId}",
	Check: func(p *probe) {
		for _, page := range p.needRuns(1).pages {
			for _, snapshot := range page.snapshots {
				if err := validateSnapshot(snapshot); err != nil {
					rule.Fail(page.request, rule.Line("run", "%s", plain(snapshot.text("runId"))), rule.Line("got", "%v", err))
				}
			}
		}
	},
}}

func (p *probe) discover() {
	const path = "/.well-known/openwop"
	r := p.send(http.MethodGet, p.root.JoinPath(path), "", nil)
	if r.status != http.StatusOK && p.root.Path != "/" {
		if top := p.send(http.MethodGet, p.root.ResolveReference(&url.URL{Path: path}), "", nil); top.status == http.StatusOK {
			r = top
		}
	}
	var document object
	if r.status != http.StatusOK || json.Unmarshal(r.body, &document) != nil || document == nil {
		rule.Fail(r.request, r.got(), rule.Line("want", "200 with a JSON object"))
	}
	if record, ok := document["runList"]; ok {
		var c capability
		if json.Unmarshal(record, &c) != nil || c.MaxPageSize < 1 || c.MaxPageSize > 1000 ||
			slices.ContainsFunc(c.Filters, func(name string) bool { return name != paramWorkflow && name != paramStatus }) {
			rule.Fail(r.request, rule.Line("got", "runList: %s", plain(string(record))))
		}
		p.advertised = &c
	}
	p.discovered = true
}

// create starts n runs, one after the other, and returns their ids.
func (p *probe) create(token string, n int) (ids []string) {
	for i := range n {
		body, _ := json.Marshal(map[string]string{"workflowId": p.Create[i%len(p.Create)]}) // strings always marshal
		r := p.send(http.MethodPost, p.root.JoinPath("runs"), token, body)
		var created object
		if r.status/100 != 2 || json.Unmarshal(r.body, &created) != nil || created.text("runId") == "" {
			rule.FailBecause("the token lacks the scope runs:create, or the host has no such workflow",
				r.request, rule.Line("body", "%s", body), r.got(), rule.Line("want", "201 with a runId"))
		}
		ids = append(ids, created.text("runId"))
	}
	return ids
}

// await returns a sample that holds all of ids, once the list has caught up.
func (p *probe) await(token string, ids []string) *walk {
	deadline := time.Now().Add(p.Wait)
	limit := p.advertised.MaxPageSize
	for w, delay := p.sample(token), 50*time.Millisecond; ; delay *= 2 {
		i := slices.IndexFunc(ids, func(id string) bool { return w.index(id) < 0 })
		if i < 0 {
			return w
		}
		if time.Now().After(deadline) {
			rule.Fail(w.pages[0].request, rule.Line("got", "%d runs in %d pages, after %v", len(w.runs), len(w.pages), p.Wait),
				rule.Line("want", "%s among them", plain(ids[i])))
		}
		p.pause(min(delay, time.Until(deadline)+time.Millisecond))
		// Look further, in case others are creating runs too.
		w = p.walk(token, query{}.limit(limit), max(5, sampleSize/limit))
	}
}

func (p *page) validate() error {
	contentType := p.header.Get("Content-Type")
	if media, _, _ := mime.ParseMediaType(contentType); media != "application/json" {
		return errors.New("Content-Type " + plain(contentType))
	}
	if p.snapshots == nil {
		return errors.New("runs is null")
	}
	for name, value := range p.members {
		if name == "nextCursor" && (p.next == "" || len([]rune(p.next)) > 2048) {
			return errors.New("nextCursor is " + plain(string(value)))
		} else if name != "nextCursor" && name != "runs" {
			return errors.New("the member " + plain(name))
		}
	}
	return nil
}

// validateSnapshot checks the required members. Optional ones are left alone,
// since a later version of the protocol may add to them.
func validateSnapshot(s object) error {
	_, badID := tenant.ParseRunID(s.text("runId"))
	_, badStatus := filter.ParseStatus(s.text("status"))
	var badOwner, badVersion error
	var owner, subject object
	if json.Unmarshal(s["owner"], &owner) != nil || !tenant.ID(owner.text("tenant")).Valid() ||
		json.Unmarshal(owner["subject"], &subject) != nil || subject == nil {
		badOwner = errors.New("owner lacks its tenant or subject")
	}
	var version float64
	if json.Unmarshal(s["eventLogSchemaVersion"], &version) != nil || version < 2 {
		badVersion = errors.New("eventLogSchemaVersion is not a number of at least 2")
	}
	return errors.Join(badID, filter.ValidateWorkflowID(s.text("workflowId")), badStatus, badOwner, badVersion)
}

func (p *probe) needAdvertised() {
	rule.Need(p.discovered, "discovery/record failed")
	rule.Need(p.advertised != nil, "the host does not advertise runList")
}

func (p *probe) needList() {
	p.needAdvertised()
	rule.Need(p.answers, "list/answers failed")
}

func (p *probe) needCreate() {
	p.needList()
	rule.Need(len(p.Create) > 0, "the check may not create runs")
}

// needRuns returns a sample that holds at least n runs.
func (p *probe) needRuns(n int) *walk {
	p.needList()
	w := p.sample(p.Token)
	rule.Need(len(w.runs) >= n, fmt.Sprintf("the caller has %d runs, and the rule needs %d", len(w.runs), n))
	return w
}
