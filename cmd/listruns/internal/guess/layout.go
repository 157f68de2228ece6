package guess

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/storage/sqlstore"
)

// timeLayout is for times that are text. On SQLite the library reads any spelling without
// one, but takes five times as long to count and sort, so a large table gets one if it can.
func (g *guesser) timeLayout(created *source.Column) {
	const large = 100_000 // rows
	switch {
	case g.given.TimeLayout == None, g.Table.TimeUnit != 0:
	case g.given.TimeLayout != "":
		g.Table.TimeLayout = g.given.TimeLayout
	case g.t.Dialect != sqlstore.SQLite && created.Kind == source.Text:
		if g.Table.TimeLayout = g.oneLayout(created); g.Table.TimeLayout == "" {
			g.fail("%s is text, and its rows do not show one spelling of a time that sorts in order.\n"+
				"Give that with --time-layout, or another column with --created.", created.Name)
		}
	case g.t.Dialect == sqlstore.SQLite && !g.sample(large, sqlColumn("0")).Whole:
		g.Table.TimeLayout = g.oneLayout(created, g.started, g.finished)
		if g.Table.TimeLayout != "" {
			g.doubt("TimeLayout", "Every time that was read has this spelling, which is quick to sort. A row in another would be "+
				"skipped and reported; --time-layout none reads any, but needs an index on a table of this size.")
		}
	}
}

var fixedText = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{1,9})?(Z?)$`)

// oneLayout returns the layout of every sampled time in some columns, or "" if they share none.
func (g *guesser) oneLayout(columns ...*source.Column) (layout string) {
	columns = keep(columns, func(c *source.Column) bool { return c != nil && c.Kind != source.Float })
	for _, c := range columns {
		for _, value := range g.examples(c) {
			parts := fixedText.FindStringSubmatch(value)
			if parts == nil {
				return ""
			}
			found := "2006-01-02" + parts[1] + "15:04:05" + ".000000000"[:len(parts[2])] + parts[3]
			if layout != "" && layout != found {
				return ""
			}
			layout = found
		}
	}
	if g.t.Dialect == sqlstore.SQLite && layout != "" && !g.allSpelled(columns, layout) {
		return ""
	}
	return layout
}

// examples returns some of the values of c. On SQLite a few will do, since allSpelled follows.
func (g *guesser) examples(c *source.Column) (values []string) {
	if g.t.Dialect == sqlstore.SQLite {
		values, _, _ = g.values(c)
		return values
	}
	for _, group := range g.sample(manyRows, c).Groups {
		if group.Values[0] != "" {
			values = append(values, group.Values[0])
		}
	}
	return values
}

var digit = regexp.MustCompile(`\d`)

// allSpelled has SQLite compare some columns with a layout, in far more rows than could be fetched.
func (g *guesser) allSpelled(columns []*source.Column, layout string) bool {
	const rows = 100_000 // at each end
	var strays []string
	for _, c := range columns {
		strays = append(strays, fmt.Sprintf("%s <> '' AND %[1]s NOT GLOB '%s'", c.SQL, digit.ReplaceAllString(layout, "?")))
	}
	groups := g.sample(rows, oneIf(strings.Join(strays, " OR "))).Groups
	return len(groups) == 1 && groups[0].Values[0] == "0"
}
