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

	"github.com/listruns/listruns/cmd/listruns/internal/guess"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/cmd/listruns/internal/tenants"
	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A mapping is a proposal that has been opened.
type mapping struct {
	*guess.Proposal
	source     *source.Table
	store      *sqlstore.TableStore
	orderIndex []string // the statements that create it, if the table lacks it
}

func (m *mappingFlags) address() string { return strings.TrimSpace(cmp.Or(m.db, os.Getenv(envDB))) }

// connect returns the database, which the caller closes, and its tables.
func (m *mappingFlags) connect(ctx context.Context) (*source.DB, []*source.Table, error) {
	address := m.address()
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

// open proposes the mapping of the table that the flags name, or of the obvious one, and opens it.
func (m *mappingFlags) open(ctx context.Context, db *source.DB, tables []*source.Table) (*mapping, error) {
	if m.given.Tenant != nil && m.given.OnlyTenant != "" {
		return nil, usagef("give --tenant or --only-tenant, not both")
	}
	if m.table == "" {
		obvious := guess.Obvious(tables)
		if obvious == nil {
			return nil, usageError{errors.New(describeTables(tables))}
		}
		m.table = obvious.String()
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
	return opened, opened.openStore(ctx, db)
}

// openStore opens the table with the indexes that there are.
func (m *mapping) openStore(ctx context.Context, db *source.DB) (err error) {
	m.Table.Indexes, m.orderIndex = sqlstore.OneIndex, nil
	if m.source.View || m.source.Column(m.Table.CreatedAt) == nil { // which can have no index
		m.Table.Indexes = sqlstore.NoIndex
	}
	m.store, err = db.OpenTable(ctx, m.Table)
	if missing, ok := errors.AsType[*sqlstore.IndexError](err); ok {
		m.Table.Indexes, m.orderIndex = sqlstore.NoIndex, missing.Statements
		m.store, err = db.OpenTable(ctx, m.Table)
	}
	if err != nil {
		return inTermsOfFlags(err)
	}
	return nil
}

func (m *mapping) tenants() *tenants.Directory {
	return &tenants.Directory{Table: m.source, Mapping: m.Proposal, Codec: m.store.Codecs().Tenant}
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
			text.WriteString("\n  " + terminal.Line(t.String()))
		}
		return text.String()
	}
	text.WriteString("These tables look as if they held runs, the likeliest first. Name one with --table:\n")
	out := terminal.Table{Out: &text, Right: []int{2}}
	for _, l := range likely {
		rows := ""
		if l.Rows > 0 {
			rows = "about " + terminal.Count(int(l.Rows), "row")
		}
		out.Row("", l.String(), rows, strings.Join(l.Signs, ", "))
	}
	_ = out.Flush() // a Builder never fails
	if others := len(tables) - len(likely); others > 0 {
		fmt.Fprintf(&text, "It takes the database's %s too.", terminal.Count(others, "other table"))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (m *mappingFlags) completeTable(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if db, tables, err := m.connect(cmd.Context()); err == nil {
		defer db.Close()
		for _, t := range tables {
			names = append(names, terminal.Line(t.String()))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// warnOfDoubts is for a reader who does not see the comments of the Go file.
func (m *mappingFlags) warnOfDoubts(cmd *cobra.Command, opened *mapping) {
	table := terminal.Line(opened.source.String())
	switch {
	case len(opened.Doubts) == 0:
	case opened.System != "":
		warn(cmd, "%s is %s's table:", table, opened.System)
	default:
		warn(cmd, "Check these guesses about %s:", table)
	}
	for _, doubt := range opened.Doubts {
		warn(cmd, "  - %s", terminal.Line(m.reword(doubt.Text)))
	}
}
