package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/display"
	"github.com/listruns/listruns/cmd/listruns/internal/guess"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A mapping is a proposal that has been opened.
type mapping struct {
	*guess.Proposal
	source     *source.Table
	store      *sqlstore.TableStore
	orderIndex []string // the statements that create it, if the table lacks it
}

// connect returns the database, which the caller closes, and its tables.
func (m *mappingFlags) connect(ctx context.Context) (*source.DB, []*source.Table, error) {
	address := strings.TrimSpace(cmp.Or(m.db, os.Getenv(envDB)))
	if address == "" {
		return nil, nil, usagef("give the database in --db or %s, as sqlite:PATH, a postgres:// URL or a mysql:// URL", envDB)
	}
	db, err := source.Open(ctx, address)
	if errors.Is(err, source.ErrScheme) || errors.Is(err, source.ErrURL) {
		return nil, nil, usageError{err}
	} else if err != nil {
		return nil, nil, err
	}
	tables, err := db.Tables(ctx)
	if err == nil && len(tables) == 0 {
		err = errors.New("the database has no tables, or none that this user may see")
	}
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return db, tables, nil
}

// open proposes the mapping of the table that the flags name, and opens it with
// the indexes that there are.
func (m *mappingFlags) open(ctx context.Context, db *source.DB, tables []*source.Table) (*mapping, error) {
	if m.given.Tenant != nil && m.given.OnlyTenant != "" {
		return nil, usagef("give --tenant or --only-tenant, not both")
	}
	table, err := db.Table(ctx, tables, m.table)
	if errors.Is(err, source.ErrNoTable) {
		return nil, fmt.Errorf("%w.\n%s", err, describeTables(tables))
	} else if err != nil {
		return nil, err
	}
	opened := &mapping{source: table}
	if opened.Proposal, err = guess.Propose(ctx, table, m.given); err != nil {
		return nil, err
	}
	opened.Table.Indexes = sqlstore.OneIndex
	opened.store, err = db.OpenTable(ctx, opened.Table)
	if missing, ok := errors.AsType[*sqlstore.IndexError](err); ok {
		opened.Table.Indexes, opened.orderIndex = sqlstore.NoIndex, missing.Statements
		opened.store, err = db.OpenTable(ctx, opened.Table)
	}
	if err != nil {
		return nil, inTermsOfFlags(err)
	}
	return opened, nil
}

var (
	tableField = regexp.MustCompile(`Table\.\w+`)
	fieldFlags = map[string]string{
		"Tenant": "tenant", "OnlyTenant": "only-tenant", "ID": "id", "CreatedAt": "created", "FinishedAt": "finished",
		"TimeUnit": "time-unit", "TimeLayout": "time-layout", "Zone": "zone", "Workflow": "workflow", "Status": "status", "Statuses": "statuses",
		"OtherStatus": "other-status", "Labels": "label", "Where": "where",
	}
)

// inTermsOfFlags rewords the library's objection to a mapping for a reader who has not seen it.
func inTermsOfFlags(err error) error {
	text := strings.NewReplacer("sqlstore: ", "", "time.UTC", "UTC").Replace(err.Error())
	return errors.New(tableField.ReplaceAllStringFunc(text, func(field string) string {
		if flag := fieldFlags[strings.TrimPrefix(field, "Table.")]; flag != "" {
			return "--" + flag
		}
		return field
	}))
}

// describeTables lists the likely tables, or all if none is.
func describeTables(tables []*source.Table) string {
	var text strings.Builder
	likely := guess.Tables(tables)
	if likely == nil {
		fmt.Fprintf(&text, "No table looks as if it held runs. Name one with --table:")
		for _, t := range tables {
			text.WriteString("\n  " + display.Line(t.String()))
		}
		return text.String()
	}
	text.WriteString("These tables look as if they held runs, the likeliest first. Name one with --table:\n")
	out := display.Table{Out: &text, Right: []int{2}}
	for _, l := range likely {
		rows := ""
		if l.Rows > 0 {
			rows = "about " + display.Count(int(l.Rows), "row")
		}
		out.Row("", l.String(), rows, strings.Join(l.Signs, ", "))
	}
	_ = out.Flush() // a Builder never fails
	if others := len(tables) - len(likely); others > 0 {
		fmt.Fprintf(&text, "It takes the database's %s too, but no view.", display.Count(others, "other table"))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (m *mappingFlags) completeTable(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if db, tables, err := m.connect(cmd.Context()); err == nil {
		defer db.Close()
		for _, t := range tables {
			names = append(names, display.Line(t.String()))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// warnOfDoubts is for a reader who does not see the comments of the Go file.
func (m *mapping) warnOfDoubts(cmd *cobra.Command) {
	if len(m.Doubts) > 0 {
		warn(cmd, "Check these guesses about %s:", display.Line(m.source.String()))
	}
	for _, doubt := range m.Doubts {
		warn(cmd, "  - %s", display.Line(doubt.Text))
	}
}
