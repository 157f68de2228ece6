package mongodb

import (
	"maps"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A plan is a query as one range of one index, and what is left to test on each
// document in it.
type plan struct {
	index  bson.D
	equal  bson.M // the index's keys before the order
	order  string // the field position or finished
	lo, hi string // lo < order < hi
	rest   bson.A // aggregation expressions, all of which must hold

	// moving says that a write can move a run from one part of the range to
	// another. A plain read sees writes that are made while it runs, so it could
	// miss or repeat that run.
	moving bool
}

func newPlan(q storage.Query) *plan {
	p := &plan{equal: bson.M{"tenant": q.Tenant}, order: "position", hi: "~"}
	if q.ByFinish {
		p.order, p.index, p.moving = "finished", finishIndex, true
	}
	// The first term that has an index gets to use it.
	if id, ok := filter.Find[filter.ID](q.Terms); ok {
		p.index, p.equal = bson.D{{Key: "_id", Value: 1}}, byID(tenant.RunID{Tenant: q.Tenant, Opaque: string(id)})
	}
	for _, term := range q.Terms {
		switch term := term.(type) {
		case filter.Label:
			p.label(term)
		case filter.Created:
			p.within("position", filter.Range(term))
		case filter.Finished:
			p.within("finished", filter.Range(term))
		}
	}
	indexed := p.index == nil
	if indexed {
		p.index = index(q.Filter.Fields())
	}
	if q.Filter.WorkflowID != "" {
		p.oneOf("workflow", bson.A{q.Filter.WorkflowID}, indexed)
	}
	if q.Filter.Statuses != 0 {
		var statuses bson.A
		for status := range q.Filter.Statuses.All() {
			statuses = append(statuses, status)
		}
		p.oneOf("status", statuses, indexed)
	}
	if q.After != nil {
		if after := position(q.After.CreatedAt, q.After.TieKey); q.Ascending {
			p.lo = max(p.lo, after)
		} else {
			p.hi = min(p.hi, after)
		}
	}
	return p
}

func (p *plan) oneOf(field string, values bson.A, indexed bool) {
	if indexed {
		p.equal[field], p.moving = bson.M{"$in": values}, p.moving || len(values) > 1
	} else {
		p.rest = append(p.rest, bson.M{"$in": bson.A{"$" + field, bson.M{"$literal": values}}})
	}
}

func (p *plan) label(term filter.Label) {
	var keys bson.A
	for _, value := range term.Values {
		keys = append(keys, labelKey(term.Name, value))
	}
	if term.Any {
		keys = append(keys, term.Name)
	}
	if p.index == nil && !term.None {
		p.index = labelIndex
		p.oneOf("labels", keys, true)
		return
	}
	var either bson.A
	for _, key := range keys {
		either = append(either, hasLabel(key))
	}
	if term.None {
		either = append(either, bson.M{"$not": hasLabel(term.Name)})
	}
	p.rest = append(p.rest, bson.M{"$or": either})
}

func hasLabel(key any) bson.M { return bson.M{"$in": bson.A{bson.M{"$literal": key}, "$labels"}} }

// within needs no inclusive bound, since no run has an empty tie key.
func (p *plan) within(field string, r filter.Range) {
	lo, hi := "", "~"
	if !r.Since.IsZero() {
		lo = position(r.Since, "")
	}
	if !r.Until.IsZero() {
		hi = position(r.Until, "")
	}
	if field == p.order {
		p.lo, p.hi = lo, hi
	} else {
		p.rest = append(p.rest, bson.M{"$gt": bson.A{"$" + field, lo}}, bson.M{"$lt": bson.A{"$" + field, hi}})
	}
}

// scanned selects the range of the index.
func (p *plan) scanned() bson.M {
	where := maps.Clone(p.equal)
	where[p.order] = bson.M{"$gt": p.lo, "$lt": p.hi}
	return where
}

// matched selects the runs of the query.
func (p *plan) matched() bson.M {
	where := p.scanned()
	if len(p.rest) > 0 {
		where["$expr"] = bson.M{"$and": p.rest}
	}
	return where
}
