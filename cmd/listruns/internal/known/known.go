// Package known describes the tables of common job and workflow systems, so that
// nothing about them has to be guessed.
package known

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A System is how one system stores its runs.
type System struct {
	Name  string
	Table string // the usual name of its table

	// Signs are columns that no other table has together. A|B is either.
	Signs string

	Tenant     string // a column, if it has one
	TenantName Forms
	ID, Tie    string // columns; ID is unique across tenants

	Created, Started, Finished Forms
	TimeUnit                   time.Duration // of times that are integers

	Workflow, Status, Error Forms
	Statuses                Statuses

	Labels map[string]Forms
	Tags   string // a column with an array, if it has one

	Notes []Note
}

// Statuses has the stored values of each status, separated by spaces.
type Statuses map[filter.Status]string

// A Note says what a system does not store, or stores unusually.
type Note struct {
	Field string // of [sqlstore.Table]
	Text  string
}

// Forms are the ways to write one value in SQL, in a system's different versions and
// databases. The first that the database accepts is used, so a later one also serves a
// user who may not read some other table.
//
// In a form, {run} is the table of runs, and any other {name} a table beside it. One that
// begins with a mark such as [postgres] is for that database alone.
type Forms []string

const (
	postgres = "postgres: "
	sqlite   = "sqlite: "
	mysql    = "mysql: "
)

var marks = map[sqlstore.Dialect]string{sqlstore.PostgreSQL: postgres, sqlstore.SQLite: sqlite, sqlstore.MySQL: mysql}

var (
	marked    = regexp.MustCompile(`^\w+: `)
	tableName = regexp.MustCompile(`\{[a-z_]+\}`)
)

// Resolve returns the first form that fits t, as a column's name or as SQL, or "".
func (forms Forms) Resolve(ctx context.Context, t *source.Table) string {
	for _, form := range forms {
		form = strings.TrimPrefix(form, marks[t.Dialect])
		if marked.MatchString(form) {
			continue
		}
		if c := t.Column(form); c != nil {
			return c.Name
		}
		form = tableName.ReplaceAllStringFunc(strings.Join(strings.Fields(form), " "), func(name string) string {
			if name == "{run}" {
				return t.SQL()
			}
			return t.Sibling(strings.Trim(name, "{}"))
		})
		if t.Try(ctx, form) == nil {
			return form
		}
	}
	return ""
}

// Recognize returns the system whose table t is, or nil.
func Recognize(t *source.Table) *System {
	lacks := func(sign string) bool {
		return !slices.ContainsFunc(strings.Split(sign, "|"), func(name string) bool { return t.Column(name) != nil })
	}
	for _, s := range systems {
		if !slices.ContainsFunc(strings.Fields(s.Signs), lacks) {
			return s
		}
	}
	return nil
}
