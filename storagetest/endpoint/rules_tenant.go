package endpoint

import (
	"cmp"
	"net/http"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var tenantRules = []rule.Rule[*probe]{{
	Name:  "tenant/bound",
	Says:  "every runId starts with the caller's tenant",
	Cause: "the query lacks the tenant, on the first page, on later ones or under a filter",
	Check: func(p *probe) {
		sample := p.needRuns(1)
		own := cmp.Or(p.tenant, sample.runs[0].tenant())
		for _, w := range append(p.survey(p.Token, sample), sample) {
			w.each(func(r run) string {
				if r.tenant() == "" {
					return "which names no tenant"
				} else if r.tenant() != own {
					return "in the list of " + plain(own)
				}
				return ""
			})
		}
	},
}, {
	Name:  "tenant/credential",
	Says:  "a request without a valid token does not see the caller's runs",
	Cause: "the list is mounted outside the host's authentication, or falls back to a default tenant",
	Check: func(p *probe) {
		own := p.needRuns(1)
		// A host may serve strangers as anonymous tenants of their own.
		for _, token := range []string{"", "listruns-check-not-a-token"} {
			p.mustHide(own, p.get(token, nil))
		}
	},
}, {
	Name:  "tenant/other",
	Says:  "two tenants see none of each other's runs",
	Cause: "the list does not depend on the token, or both tokens are of one tenant",
	Check: func(p *probe) {
		own := p.needOther()
		if p.created != nil {
			p.await(p.OtherToken, p.create(p.OtherToken, 1))
			own = p.sample(p.Token)
		}
		for _, w := range p.survey(p.OtherToken, own) {
			for _, page := range w.pages {
				p.mustHide(own, page.response)
			}
		}
	},
}, {
	Name:  "tenant/other_cursor",
	Says:  "one tenant's cursor shows another none of its runs",
	Cause: "the tenant is read from the cursor",
	Check: func(p *probe) {
		own := p.needOther()
		// The host may refuse it, or take it as a place in the other's own list.
		p.mustHide(own, p.get(p.OtherToken, query{paramCursor: p.needCursor()}.limit(1)))
	},
}, {
	Name:  "tenant/parameter",
	Says:  "a parameter cannot choose the tenant",
	Cause: "the tenant is read from the query string",
	Check: func(p *probe) {
		own := p.needOther()
		for _, name := range []string{"tenantId", "tenant"} {
			p.mustHide(own, p.get(p.OtherToken, query{name: own.runs[0].tenant()}))
		}
	},
}}

// survey walks a token's list without a filter, by each status, and by a
// workflow of the sample. A host often has a different query for each.
func (p *probe) survey(token string, sample *walk) []*walk {
	walks := []*walk{p.walk(token, query{}.limit(p.pairLimit()), 4)}
	q := query{}.limit(min(10, p.advertised.MaxPageSize))
	if p.offers(paramWorkflow) {
		walks = append(walks, p.walk(token, q.with(paramWorkflow, sample.runs[0].workflow), 2))
	}
	if p.offers(paramStatus) {
		for status := range filter.AllStatuses.All() {
			walks = append(walks, p.walk(token, q.with(paramStatus, string(status)), 2))
		}
	}
	return walks
}

// needOther returns the caller's sample, if there is someone to hide it from.
func (p *probe) needOther() *walk {
	p.needList()
	rule.Need(p.OtherToken != "", "there is no token of another tenant")
	own := p.needRuns(1)
	p.get(p.OtherToken, nil).page() // a refused token would pass every rule
	return own
}

// mustHide fails if r shows a run of the tenant whose list is own.
func (p *probe) mustHide(own *walk, r *response) {
	if r.status != http.StatusOK {
		return
	}
	t := cmp.Or(p.tenant, own.runs[0].tenant())
	(&walk{pages: []*page{r.page()}}).each(func(r run) string {
		if own.index(r.id) >= 0 || t != "" && r.tenant() == t {
			return "which is for the first token to see"
		}
		return ""
	})
}
