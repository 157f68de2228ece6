package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/gofile"
	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/storage/sqlstore"
)

func mapCommand() *cobra.Command {
	var flags mappingFlags
	cmd := &cobra.Command{
		Use:   "map --db URL [--table NAME]",
		Short: "Print the Go mapping for a table of runs",
		Long: `Map prints a Go file that describes a table to sqlstore.OpenTable. The indexes
worth adding, and each doubtful guess, are in its comments. Without --table it
lists the tables that look as if they held runs.

` + mappingHelp,
		Example: `  listruns map --db sqlite:app.db
  listruns map --db postgres://localhost/app --table jobs > mapping.go
  listruns map --table builds --tenant repo_id --statuses 0=pending,1=running,2=completed,3=failed`,
		RunE: func(cmd *cobra.Command, _ []string) error { return printMapping(cmd, &flags) },
	}
	flags.declare(cmd)
	return cmd
}

func printMapping(cmd *cobra.Command, flags *mappingFlags) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	db, tables, err := flags.connect(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if flags.table == "" {
		_, err := fmt.Fprintln(out, describeTables(tables))
		return err
	}
	m, err := flags.open(ctx, db, tables)
	if err != nil {
		return err
	}
	var indexes []sqlstore.Suggestion
	if !m.source.View {
		indexes, err = m.store.SuggestIndexes(ctx)
		if err != nil {
			return err
		}
	}
	file, err := gofile.Format(m.Proposal, m.orderIndex, indexes)
	if err != nil {
		return err
	}
	if !terminal.IsTerminal(out) && terminal.IsTerminal(cmd.ErrOrStderr()) {
		flags.warnOfDoubts(cmd, m)
	}
	_, err = out.Write(file)
	return err
}
