package endpoint

import (
	"net/http"
	"slices"

	"github.com/listruns/listruns/storagetest/internal/rule"
)

// walkedRuns is about how far a walk with a small limit goes.
const walkedRuns = 24

var pageRules = []rule.Rule[*probe]{{
	Name:  "limit/small",
	Says:  "a page holds as many runs as the limit, unless the list ends",
	Cause: "the limit is ignored or off by one, or runs are filtered after it",
	Check: func(p *probe) {
		p.needRuns(2)
		for _, limit := range p.smallLimits() {
			p.walk(p.Token, query{}.limit(limit), 3).mustHonour(limit)
		}
	},
}, {
	Name:  "limit/maximum",
	Says:  "a limit of maxPageSize is honoured",
	Cause: "the host enforces a lower ceiling than it advertises",
	Check: func(p *probe) {
		p.needRuns(2)
		limit := p.advertised.MaxPageSize
		p.walk(p.Token, query{}.limit(limit), 2).mustHonour(limit)
	},
}, {
	Name:  "limit/ceiling",
	Says:  "no page holds more than maxPageSize runs",
	Cause: "a larger limit is not clamped, or the default is above the ceiling",
	Check: func(p *probe) {
		p.needList()
		ceiling := p.advertised.MaxPageSize
		for _, q := range []query{nil, query{}.limit(ceiling + 1), query{}.limit(100_000)} {
			r := p.get(p.Token, q)
			if q != nil && r.status == http.StatusBadRequest { // a host may clamp, but need not
				continue
			}
			if n := len(r.page().runs); n > ceiling {
				rule.Fail(r.request, rule.Line("got", "%d runs", n), rule.Line("want", "at most %d", ceiling))
			}
		}
		rule.Need(len(p.walk(p.Token, query{}.limit(ceiling), 2).runs) > ceiling, "the caller has no more runs than maxPageSize")
	},
}, {
	Name:  "paging/no_repeats",
	Says:  "no run comes twice in a walk",
	Cause: "the cursor is ignored, is compared with <=, or is coarser than the sort",
	Check: func(p *probe) {
		p.needRuns(2)
		for _, limit := range p.smallLimits() {
			p.walk(p.Token, query{}.limit(limit), walkedRuns/limit).mustNotRepeat()
		}
	},
}, {
	Name:  "paging/no_gaps",
	Says:  "small pages hold the same runs, in the same order, as a large one",
	Cause: "the cursor holds the time alone or is made from the extra row, or nextCursor is left out too early",
	Check: func(p *probe) {
		sample := p.needRuns(2)
		rule.Need(p.advertised.MaxPageSize > 1, "maxPageSize is 1")
		for _, limit := range p.smallLimits() {
			p.mustAgree(sample, query{}.limit(limit), walkedRuns/limit, func(run) bool { return true })
		}
	},
}, {
	Name:  "paging/new_run",
	Says:  "a run that is created during a walk does not bring an earlier one back",
	Cause: "the cursor is an offset",
	Check: func(p *probe) {
		p.needCreate()
		rule.Need(p.created != nil, "list/created failed")
		q := query{}.limit(p.pairLimit())
		w := p.walk(p.Token, q, 1)
		rule.Need(!w.ended, "the first page has no nextCursor")
		p.pause(tick) // so that the new run is listed before that page
		p.await(p.Token, p.create(p.Token, 1))
		w.pages = append(w.pages, p.get(p.Token, q.with(paramCursor, w.pages[0].next)).page())
		w.mustNotRepeat()
	},
}, {
	Name:  "cursor/foreign",
	Says:  "a cursor that the host did not mint is refused with 400 validation_error",
	Cause: "a cursor that does not parse is ignored, or fails as an internal error",
	Check: func(p *probe) {
		p.needList()
		// The second is {} in base64, which parses where the first does not.
		for _, cursor := range []string{"listruns-check-not-a-cursor", "e30"} {
			p.get(p.Token, query{paramCursor: cursor}).mustBe(http.StatusBadRequest, "validation_error")
		}
	},
}, {
	Name:  "cursor/altered",
	Says:  "a cursor with one character changed is refused with 400 validation_error",
	Cause: "the cursor is encoded but not signed, so the host cannot tell whether it minted it",
	Check: func(p *probe) {
		cursor := []rune(p.needCursor())
		rule.Need(len(cursor) >= 16, "the cursor is so short that a changed one may have been minted too")
		// The last characters of base64 can change without changing its bytes.
		if c := &cursor[len(cursor)*3/4]; *c == '1' {
			*c = '2'
		} else {
			*c = '1'
		}
		p.get(p.Token, query{paramCursor: string(cursor)}.limit(1)).mustBe(http.StatusBadRequest, "validation_error")
	},
}}

func (p *probe) smallLimits() []int {
	return slices.DeleteFunc([]int{1, 2, 3}, func(n int) bool { return n > p.advertised.MaxPageSize })
}

// pairLimit is the smallest limit that shows the order inside a page.
func (p *probe) pairLimit() int { return min(2, p.advertised.MaxPageSize) }

// needCursor returns the cursor after the caller's first run.
func (p *probe) needCursor() string {
	p.needRuns(2)
	next := p.get(p.Token, query{}.limit(1)).page().next
	rule.Need(next != "", "the first page has no nextCursor")
	return next
}

// mustHonour fails if a page is too long, or is short although runs follow. A
// host may offer a cursor that leads to an empty page.
func (w *walk) mustHonour(limit int) {
	for i, page := range w.pages {
		followed := i+1 < len(w.pages) && len(w.pages[i+1].runs) > 0
		if n := len(page.runs); n > limit || n < limit && followed {
			rule.Fail(page.request, rule.Line("got", "%d runs", n), rule.Line("want", "%d", limit))
		}
	}
}

func (w *walk) mustNotRepeat() {
	seen := map[string]bool{}
	w.each(func(r run) string {
		if seen[r.id] {
			return "for the second time"
		}
		seen[r.id] = true
		return ""
	})
}
