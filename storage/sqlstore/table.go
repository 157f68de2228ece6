package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// A Table describes a host's own table of runs to [OpenTable].
//
// Names are spelled as in the catalogue, without quotes. Conditions and
// expressions are SQL, and become part of each statement: they come from the
// host's source, never from a request.
type Table struct {
	Dialect Dialect
	Name    string // the table whose indexes order the list

	// Tenant names the columns that say whose a run is. A table without any
	// names its OnlyTenant instead.
	Tenant     []string
	OnlyTenant tenant.ID

	ID        string // unique within a tenant
	CreatedAt string // orders the list, and never changes; under NoIndex it may be an expression
	Workflow  string
	Status    string

	// Statuses maps the stored values of Status. Any other, and NULL, is listed
	// as OtherStatus and reported. Both are required.
	Statuses    map[string]filter.Status
	OtherStatus filter.Status

	// Indexes says which indexes opening demands. Lists use any others that fit.
	Indexes Indexes

	// FinishedAt is a column or an expression for a run's completedAt, which
	// browse can then filter and sort by. An unfinished run has none, whatever its
	// row holds. Nor has one with NULL, the empty text, 0, a time up to the first day of
	// 1970, infinity, or a time in the year 9999.
	FinishedAt string

	// Labels are what browse can filter and count by, beside workflow and status.
	Labels Labels

	// Members says which optional member of a run each column or expression
	// holds. It is read only for a page that shows that member.
	Members Members

	// Columns fills in members that need the host's own code. A key is a column or
	// an expression. Its function is called, in the order of the keys, unless the
	// value is NULL, and again if the row has a problem. It must keep
	// neither argument. A change to the run's id, creation time, tie key,
	// workflow or status is undone and reported.
	Columns Columns

	// The remaining fields are for tables that are less plain.

	// StatusRules come before Statuses, and the first that applies wins.
	StatusRules []StatusRule

	// Unfinished is a condition that every row meets whose status is not completed,
	// failed or cancelled, as in "finished_at IS NULL" or "id IN (SELECT job_id FROM
	// queue)". A filter by such statuses repeats it, which lets a partial index or a small
	// table find those few rows.
	Unfinished string

	// OtherWorkflow is listed, and reported, for a workflow that is NULL. The
	// default is "unknown".
	OtherWorkflow string

	// Tie orders the runs of one instant in place of ID. It is unique among
	// them, and never changes.
	Tie string

	// TimeUnit says that times are integers: seconds, milliseconds, microseconds
	// or nanoseconds since 1970. TimeLayout says that they are text in this layout
	// of package time, which must have a fixed width. Neither is needed for a
	// timestamp, for seconds with a fraction or, on SQLite, for text.
	TimeUnit   time.Duration
	TimeLayout string

	// Zone is that of the times which are stored without one. If it is nil they
	// are in UTC, but opening fails where the database suggests otherwise.
	Zone *time.Location

	// Codecs translate the names in rows and filters. A nil one is the default
	// for its columns; see [TableStore.Codecs].
	Codecs Codecs

	// Schema holds Name and View: a schema of PostgreSQL, or a database of
	// MySQL. The default is the connection's.
	Schema string

	// View, if set, is read in place of Name. It passes on the columns of Name
	// that are named here, under the same names.
	View string

	// Join follows the table in FROM, as in "LEFT JOIN repos r ON r.id =
	// runs.repo_id". It must not repeat a run. Tenant, Workflow and Status may be
	// expressions over it, if no index is demanded for them.
	Join string

	// Where is a condition that every listed row meets, as in "deleted_at IS NULL".
	Where string

	// Visible is a condition whose arguments VisibleArgs computes for each
	// request. They are written $1, $2 and so on in every dialect. On SQLite and
	// MySQL a slice stands for its elements, as in "repo_id IN ($1)"; on
	// PostgreSQL it is an array, as in "repo_id = ANY($1)".
	Visible     string
	VisibleArgs func(ctx context.Context, t tenant.ID) ([]any, error)

	// Within, if set, runs each read: it calls read once, with a transaction
	// that is set up for row-level security, a replica, or t's own database.
	// That must have the schema of the database given to OpenTable. One request
	// may call it more than once. Begin a new transaction each time: a statement that
	// outlasts its share of the time is stopped, and that ends its transaction.
	Within func(ctx context.Context, t tenant.ID, read func(Querier) error) error

	// MissingFilters are not advertised by GET /runs, and so need no index.
	MissingFilters filter.Fields

	// Unindexed names those of Tenant, Workflow and Status that need no index
	// either. They are compared row by row, so a page for a rare value may read
	// all the rows that the others leave.
	Unindexed []string
}

// Indexes is the type of Table.Indexes.
type Indexes uint8

const (
	// AllIndexes are four: for the order, and for the filters by workflow, by
	// status and by both.
	AllIndexes Indexes = iota

	// OneIndex is that for the order. GET /runs advertises only the filters that
	// have an index at opening. Browse has them all.
	OneIndex

	// NoIndex is for a first look: each page may read the whole table.
	NoIndex
)

// Members is the type of Table.Members.
//
// Without a function in Table.Columns, a value is one member: any that is a JSON
// object; startedAt; currentNodeId; or error, of which it is the message, with
// the code "listruns.failed". An empty value means none. With a function, it is all the
// members that the function fills in, beside the owner's subject.
type Members map[string]storage.Members

// OnlySubject says, in [Members], that a function fills in nothing but the
// owner's subject.
const OnlySubject storage.Members = 0

// Columns is the type of Table.Columns.
type Columns map[string]func(*storage.Run, *Value)

// A StatusRule gives a status to the rows that have a stored value and meet a
// condition. The condition is tested row by row.
type StatusRule struct {
	Stored string // required, unless Table.Statuses maps the empty text
	If     string // as in "error IS NOT NULL"
	Status filter.Status
}

// Codecs are the codecs of a [Table].
type Codecs struct {
	Tenant, ID, Workflow codec.Codec
}

// A Querier is a [*sql.DB], [*sql.Conn] or [*sql.Tx].
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// validate checks what needs no database.
func (t *Table) validate() error {
	for _, required := range [][2]string{
		{"Name", t.Name}, {"ID", t.ID}, {"CreatedAt", t.CreatedAt}, {"Workflow", t.Workflow}, {"Status", t.Status},
		{"OtherStatus", string(t.OtherStatus)},
	} {
		if required[1] == "" {
			return errors.New("Table." + required[0] + " is required")
		}
	}
	switch {
	case t.Dialect.sql() == nil:
		return errors.New("Table.Dialect must be one of the constants, such as SQLite")
	case t.Schema != "" && !t.Dialect.sql().Traits().Schemas:
		return errors.New("Table.Schema is not for " + t.Dialect.sql().Traits().Name)
	case (len(t.Tenant) == 0) == (t.OnlyTenant == ""):
		return errors.New("Table needs either Tenant or OnlyTenant")
	case t.OnlyTenant != "" && !t.OnlyTenant.Valid():
		_, err := tenant.Parse(string(t.OnlyTenant))
		return fmt.Errorf("Table.OnlyTenant: %w", err)
	case t.Indexes > NoIndex:
		return errors.New("Table.Indexes must be AllIndexes, OneIndex or NoIndex")
	case len(t.Statuses)+len(t.StatusRules) == 0:
		return errors.New("Table.Statuses is required")
	case (t.Visible == "") != (t.VisibleArgs == nil):
		return errors.New("Table.Visible and VisibleArgs go together; a fixed condition belongs in Where")
	}
	for _, name := range t.Unindexed {
		if name != t.Workflow && name != t.Status && !slices.Contains(t.Tenant, name) {
			return fmt.Errorf("Table.Unindexed has %q, which is not the Tenant, Workflow or Status", name)
		}
	}
	_, mapsEmpty := t.Statuses[""]
	for _, rule := range t.StatusRules {
		if rule.Stored == "" && !mapsEmpty {
			return fmt.Errorf("Table.StatusRules: that with the condition %q has no Stored; "+
				"repeat it for each stored value that it applies to", rule.If)
		}
	}
	for key, fill := range t.Columns {
		if fill == nil {
			return fmt.Errorf("Table.Columns has no function for %q", key)
		}
	}
	for name, label := range t.Labels {
		if err := label.validate(name); err != nil {
			return fmt.Errorf("Table.Labels: %w", err)
		}
	}
	if err := filter.ValidateWorkflowID(t.OtherWorkflow); err != nil {
		return fmt.Errorf("Table.OtherWorkflow: %w", err)
	}
	return nil
}
