// Package runs reads and writes the bundled tables of runs. Package sqlstore
// creates them, and describes them in bundled_schema.go.
package runs

import (
	"sync/atomic"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Tables are the runs, their labels and their counts in one database.
type Tables struct {
	DB     *conn.DB
	Flavor *Flavor

	Runs, Labels, Counts, Changes string // their names in SQL

	// Indexes holds those of Runs by their keys, as in stored.Indexes. The one
	// with [filter.ByText] is ordered like the one without keys, and holds the column words.
	Indexes atomic.Pointer[map[filter.Fields]Index]
}

// An Index says how to read a table through one.
type Index struct {
	From      string // the table, with any hint
	Tenant    string // its first column
	Predicate string // that a query must state
	HasRuns   bool   // it holds a copy of each small run, as small_run
}

func (t *Tables) index(keys filter.Fields) Index {
	if keys == filter.ByLabel {
		return Index{From: t.Labels, Tenant: "run_tenant"}
	}
	return (*t.Indexes.Load())[keys]
}

// A Flavor is the SQL that differs between databases.
type Flavor struct {
	// triggers says that the database itself keeps the labels and the changes when
	// a run is inserted or updated. Every database does when one is deleted.
	triggers bool

	// claim, if set, takes the lock of the one writer. It is run on a table.
	claim string
	// tryLock and lock, if set, keep other writers of counts out until the end of the
	// transaction, given the table's name. They answer whether they did.
	tryLock, lock string
	// steady, if set, holds the statements of a transaction to their indexes.
	steady    string
	forUpdate string // ends a SELECT that locks its rows

	// join has three parts that stand around a table and a condition. They join it to
	// what is before, so that it is looked up for each row of that, in order.
	join [3]string
	// labelled is the condition that joins a label's run. labelRow, if set, is the values
	// of a label with its run_row, given the others.
	labelled, labelRow string
	// byRow, if set, is a quicker join for labels whose runs need no test. Its column is
	// the format ofRow, given that of the run.
	byRow, ofRow string
	// late, if set, fetches columns of a table for the rows that a merge has kept,
	// which hold its rowID.
	late, rowID string
	// amongRows goes with forUpdate. Around rowIDs that spaces separate, it selects those rows.
	amongRows [2]string

	elements [2]string // around JSON: a table of its elements, as value
	field    string    // of such an element, given its index
	position string    // the function that finds the second of two texts in the first
	chance   string    // is true once in # times
	contains func(column string, text []byte) sqltext.Cond
}
