package bundled

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// canJoin reports whether countJoined can do all that is asked.
func (c *counting) canJoin() bool {
	w := c.walk
	mayRepeat := func(l filter.Label) bool { return len(l.Values) > 1 && !l.None } // a run may be in several of its lists
	if w.selection.Text != nil || slices.ContainsFunc(w.selection.Labels, mayRepeat) {
		return false
	}
	return c.labelsOnly || !c.tally.ByWorkflow && (c.tally.Edges == nil || w.sort == paging.ByCreation)
}

// countJoined is scanStep for a step on a path. In place of a row for each run, the database
// sends the statuses and labels of a bucket's runs as one text. That takes a third of the time
// of GROUP BY, for which SQLite sorts the runs.
//
// It counts the whole of the instant at which the step ends.
func (c *counting) countJoined(ctx context.Context, s *step) (*stored.Key, error) {
	w := c.walk
	times := s.path.Range
	if w.after != nil {
		times.Until = w.after.Time
	}
	var end *stored.Key
	if s.until != nil {
		times.Since = s.until.Time
		end = &stored.Key{Time: times.Since}
	}
	cuts := cutAt(times, c.tally.Edges)
	var ranges [][]any
	for i := range cuts[1:] {
		since, until := timeBounds(w.sort, filter.Range{Since: cuts[i], Until: cuts[i+1]})
		ranges = append(ranges, []any{i, since, until})
	}

	var i int
	var text sql.NullString
	b := w.tables.statement("%s", c.joinedIn(s, ranges))
	err := w.tables.each(ctx, w.in, b, []any{&i, &text}, func() { c.addWords(text.String, cuts[i]) })
	return end, err
}

// headlineMark stands before a headline in a joined text. No status or label begins with it.
const headlineMark = "!"

// addWords counts the statuses, the keys of labels and the headlines in a text, whose runs are of one bucket.
func (c *counting) addWords(text string, bucket time.Time) {
	words := map[string]int{}
	for word := range strings.FieldsSeq(text) {
		if name, _, isLabel := strings.Cut(word, ":"); !isLabel || slices.Contains(c.labels, name) || strings.HasPrefix(word, headlineMark) {
			words[word]++
		}
	}
	for word, n := range words {
		status := filter.Status(word)
		if headline, ok := strings.CutPrefix(word, headlineMark); ok {
			c.tally.AddError(fromASCII(headline), n)
		} else if label := labelOf(word); label.Value != "" {
			c.tally.AddLabel(label.Name, label.Value, n)
		} else if filter.AllStatuses.Has(status) && !c.labelsOnly {
			c.tally.AddStatus(status, n)
			c.tally.AddBucket(bucket, status, n)
		}
	}
}

// cutAt returns the two ends of a range, and between them the edges that lie in it.
func cutAt(r filter.Range, edges []time.Time) []time.Time {
	cuts := []time.Time{r.Since}
	for _, edge := range edges {
		if r.Contains(edge) {
			cuts = append(cuts, edge)
		}
	}
	return append(cuts, r.Until)
}

// joinedIn returns the query for the texts of a step's runs in some ranges of time. Each range is
// a tuple of a number and two bounds, and a row has that number and a text.
func (c *counting) joinedIn(s *step, ranges [][]any) sqltext.Cond {
	w, t := c.walk, c.walk.tables
	x, words := t.index(s.path.Keys), "status"
	if len(c.labels) > 0 {
		words += " || labels"
	}
	if c.tally.ByCause {
		words += " || ' " + headlineMark + "' || headline"
	}
	column, _ := orderColumns(s.path)
	where := []sqltext.Cond{
		owns(x, w.tenant),
		t.sql(column+" >= %s AND "+column+" < %s", t.field(1, timeType(w.sort)), t.field(2, timeType(w.sort))),
	}
	where = append(where, t.tests(s.path, s.rest)...)
	if s.path.Keys == filter.ByLabel {
		if s.rest.Fields()&^filter.ByStatus == 0 && words == "status" { // the label's rows say all
			words = "run_status"
		} else {
			x.From += t.joinRuns()
		}
	}
	lists := branches(s.path)
	if lists == nil {
		lists = []sqltext.Cond{sqltext.And()}
	}
	var selects []sqltext.Cond
	for _, list := range lists {
		selects = append(selects, t.sql("SELECT %s, (SELECT "+t.flavor.joinTexts+"("+words+", ' ') FROM %s WHERE %s AND %s) FROM %s",
			t.field(0, "bigint"), sqltext.Text(x.From), sqltext.And(where...), list, t.tuples(ranges)))
	}
	return sqltext.Join("", " UNION ALL ", "", selects...)
}
