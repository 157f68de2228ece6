package table

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

func TestWhichIndexIsSought(t *testing.T) {
	const all, byStatus = "org created id", "org state created id"
	main := withTerms(filter.Label{Name: "branch", Values: []string{"main"}})
	for _, c := range []struct {
		name    string
		indexes []string
		query   storage.Query
		want    string
		covers  bool
	}{
		{"no index in order", []string{"org state"}, storage.Query{}, "", false},
		{"not the tenant's", []string{"created id"}, storage.Query{}, "", false},
		{"the list", []string{byStatus, all}, storage.Query{}, "org_created_id", true},
		{"more keys", []string{all, byStatus}, withStatuses(filter.Failed), "org_state_created_id", true},
		{"keys in another order", []string{all, "state org created id"}, withStatuses(filter.Failed), "state_org_created_id", true},
		{"with the tie", []string{"org created", all}, storage.Query{}, "org_created_id", true},
		{"a label's", []string{all, "org branch created id"}, main, "org_branch_created_id", true},
		{"only for windows", []string{all, byStatus}, main, "org_created_id", false},
		{"by finish time", []string{all, "org ended id"}, storage.Query{ByFinish: true}, "org_ended_id", true},
		{"a predicate that Where repeats", []string{all + " WHERE deleted IS NULL"}, storage.Query{}, "org_created_id", true},
		{"any other predicate", []string{all + " WHERE ended IS NOT NULL"}, storage.Query{}, "", false},
		{"a predicate that the query implies", []string{byStatus + " WHERE state = 'dead'"}, withStatuses(filter.Failed), "", false},
		{"one run", []string{all}, withTerms(filter.ID("0000000000000007")), "", false},
	} {
		for _, s := range servers {
			l := s.layout(t, c.indexes...)
			got, covers := "", false
			if shape := l.seeks(compile(t, l, c.query)); shape != nil {
				got, covers = shape.path.keys.Index.Name, shape.seeksAllTerms()
			}
			assert.Equal(t, []any{c.want, c.covers}, []any{got, covers}, "%s on %s", c.name, s.name)
		}
	}
}

func TestAdvertisedFilters(t *testing.T) {
	indexes := []string{"org created id", "org kind created id", "org state created id", "org kind state created id"}
	for n, want := range []filter.Fields{0, 0, filter.ByWorkflow, filter.ByStatus, plainFilters} {
		l := servers[0].layout(t, indexes[:n:n]...)
		l.config.Indexes = OneIndex
		assert.Equal(t, want, l.advertised(), indexes[:n])
	}
}
