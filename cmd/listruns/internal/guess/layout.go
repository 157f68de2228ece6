package guess

import (
	"regexp"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/storage/sqlstore"
)

// timeLayout is for times that are text. On SQLite the library reads any
// spelling without one. With no index that is quick only if an integer key leads
// it to the newest rows, so any other large table gets a layout.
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
	case len(g.t.Key) == 1 && g.t.Key[0].Kind == source.Integer:
	case g.t.Dialect == sqlstore.SQLite && !g.sample(large, sqlColumn("0")).Whole:
		if g.Table.TimeLayout = g.oneLayout(created, g.started, g.finished); g.Table.TimeLayout != "" {
			g.doubt("TimeLayout", "Every time that was read has this spelling, which is quick to sort. A row in another would be "+
				"skipped and reported; --time-layout none reads any, but needs an index on a table of this size.")
		}
	}
}

var fixedText = regexp.MustCompile(`^\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d{1,9})?(Z?)$`)

// oneLayout returns the layout of every sampled time in some columns, or "" if they share none.
func (g *guesser) oneLayout(columns ...*source.Column) (layout string) {
	for _, c := range keep(columns, func(c *source.Column) bool { return c != nil }) {
		for _, group := range g.sample(manyRows, c).Groups {
			if group.Values[0] == "" {
				continue
			}
			parts := fixedText.FindStringSubmatch(group.Values[0])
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
	return layout
}
