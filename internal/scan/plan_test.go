package scan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func TestSplit(t *testing.T) {
	const store, reader, span, always, never = "the store", "the reader", "the reader's span", "always true", "never true"
	branch := filter.Label{Name: "branch", Values: []string{"main"}}
	labels := storage.Features{Terms: filter.ByLabel | filter.ByText}
	for name, c := range map[string]struct {
		list     List
		term     filter.Term
		features storage.Features
		want     string
	}{
		"one status":                {term: filter.Statuses(filter.Failed), want: store},
		"a missing filter":          {term: filter.Statuses(filter.Failed), features: storage.Features{MissingFilters: filter.ByStatus}, want: reader},
		"several statuses":          {term: filter.Statuses(filter.Failed, filter.Paused), want: reader},
		"a label":                   {term: branch, features: labels, want: store},
		"an undeclared kind":        {term: branch, want: reader},
		"an undeclared name":        {term: branch, features: storage.Features{Terms: filter.ByLabel, Labels: []string{"queue"}}, want: reader},
		"a repaired value":          {term: filter.Label{Name: "city", Values: []string{"a", "Z\uFFFDrich"}}, features: labels, want: reader},
		"a search":                  {term: filter.Text("x"), features: labels, want: store},
		"a search beside a secret":  {list: List{Secret: storage.MemberError}, term: filter.Text("x"), features: labels, want: reader},
		"a label that no run has":   {term: branch, features: storage.Features{Lacks: storage.MemberLabels}, want: never},
		"its absence":               {term: filter.Label{Name: "tag", None: true}, features: storage.Features{Lacks: storage.MemberTags}, want: always},
		"a range of the sort time":  {term: filter.Created{Until: noon}, want: span},
		"a range of the other time": {list: List{Sort: paging.ByFinish}, term: filter.Created{Until: noon}, want: reader},
	} {
		c.list.Terms = filter.Terms{c.term}
		p := Split(c.list, nil, &c.features)
		got := always
		switch {
		case p.empty:
			got = never
		case len(ListOf(&p.query).Terms) > 0:
			got = store
		case p.residual != nil:
			got = reader
		case p.span != filter.Range{}:
			got = span
		}
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.want != reader && c.want != span, p.complete, name)
	}
}

func TestARangeStartsEarlyButNeverLate(t *testing.T) {
	at := noon.Add(1500 * time.Microsecond)
	for name, c := range map[string]struct {
		r         filter.Range
		ascending bool
		precision time.Duration
		want      time.Time
	}{
		"down, in seconds":      {r: filter.Range{Until: at}, want: noon.Add(time.Second)},
		"down, in milliseconds": {r: filter.Range{Until: at}, precision: time.Millisecond, want: noon.Add(2 * time.Millisecond)},
		"down, open":            {r: filter.Range{Since: at}},
		"down, from far ahead":  {r: filter.Range{Until: noon.AddDate(500, 0, 0)}},
		"down, from long ago":   {r: filter.Range{Until: noon.AddDate(-500, 0, 0)}, want: earliestStart},
		"up, in seconds":        {r: filter.Range{Since: at}, ascending: true, want: noon},
		"up, in milliseconds":   {r: filter.Range{Since: at}, ascending: true, precision: time.Millisecond, want: noon.Add(2 * time.Millisecond)},
		"up, open":              {r: filter.Range{Until: at}, ascending: true},
		"up, from far ahead":    {r: filter.Range{Since: noon.AddDate(500, 0, 0)}, ascending: true, want: latestStart},
	} {
		assert.Equal(t, storage.Position{CreatedAt: c.want}, rangeStart(c.r, c.ascending, c.precision), name)
	}
}
