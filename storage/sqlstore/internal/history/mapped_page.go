package history

import (
	"context"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An IndexError says that a host's tables lack an index, and how to create it.
type IndexError catalog.Missing

func (e *IndexError) Error() string { return strings.Join(e.Problems, "; ") }

// A mappedSource is a host's tables with the indexes that a page reads. It never changes.
type mappedSource struct {
	columns  *mappedColumns
	path     catalog.Path // through the admissions' index
	from     string
	selected []string // the SQL for each of admissionColumns
}

// newMappedSource finds the indexes, or returns an [*IndexError].
func newMappedSource(ctx context.Context, in fetch.Querier, flavor *Flavor, c *mappedColumns) (*mappedSource, error) {
	var missing catalog.Missing
	path, err := missing.FindPath(ctx, in, c.admissions, catalog.List{
		Name: "the history in " + c.admissions.Name,
		Keys: []*catalog.Column{c.project, c.pack, c.workflow},
		Time: c.admittedAt,
		Tie:  c.runID,
	})
	if err != nil {
		return nil, err
	}
	var byID *dialect.Index
	if c.runs != nil {
		byID, err = missing.Find(ctx, in, c.runs, catalog.Want{
			Problem:    "no index of " + c.runs.Name + " finds a run by its id",
			Fits:       c.findsRun,
			Suffix:     "_by_id",
			Definition: "(" + c.runs.Dialect.IndexPart(&c.runsID.Column, false) + ")",
		})
		if err != nil {
			return nil, err
		}
	}
	if len(missing.Problems) > 0 {
		return nil, (*IndexError)(&missing)
	}

	join, state := "", c.state
	if c.runs != nil {
		on := c.equal(c.runsID, c.runID) + " AND " + c.equal(c.runsProject, c.project)
		join, state = flavor.joinRuns(c.runs.From(byID.Name), on, c.state)
	}
	keys := []string{c.project.Selected(), c.runID.Selected(), c.admittedAt.Selected(), c.pack.Selected(), c.workflow.Selected()}
	return &mappedSource{
		columns:  c,
		path:     path,
		from:     c.admissions.From(path.Index.Name) + join,
		selected: append(keys, state...),
	}, nil
}

// findsRun reports whether an index of the runs begins with their id, or with their
// project and then that.
func (c *mappedColumns) findsRun(index dialect.Index) bool {
	if index.Predicate != "" {
		return false
	}
	parts := index.Columns
	return c.runsID.Is(parts[0]) || len(parts) > 1 && c.runsProject.Is(parts[0]) && c.runsID.Is(parts[1])
}

// equal compares two columns under the collation of the runs', so that their index serves.
func (c *mappedColumns) equal(ofRuns, ofAdmissions *catalog.Column) string {
	condition := ofRuns.Compared() + " = " + ofAdmissions.SQL
	if ofRuns.Collation != "" {
		condition += " COLLATE " + c.runs.Quote(ofRuns.Collation)
	}
	return condition
}

func (s *mappedSource) page(q *storage.HistoryQuery) (string, []any) {
	c := s.columns
	query := keyset.Query{
		Columns: s.selected,
		From:    s.from,
		Where: []sqltext.Cond{
			s.holds(c.project, q.Target.ProjectID),
			s.holds(c.pack, q.Target.PackageName),
			s.holds(c.workflow, q.Target.WorkflowID),
		},
		Index: &s.path.Seek,
		Time:  c.admittedAt.SQL,
		Tie:   c.runID.SQL,
		Limit: q.Limit,
	}
	if q.After != nil {
		query.After = s.position(q.After.AdmittedAtMs, q.After.RunID)
	}
	b := keyset.Builder{Dialect: c.admissions.Dialect}
	b.Select(&query)
	return b.Statement()
}

// holds returns the condition that a key has exactly the value that text spells.
func (s *mappedSource) holds(key *catalog.Column, text string) sqltext.Cond {
	value, possible := key.Value(text)
	if !possible {
		return sqltext.Text("1 = 0")
	}
	return s.path.Exactly(key, text, value, false)
}

// position returns where a page begins. A request may name any run id, also one
// that a column of UUIDs cannot be compared with.
func (s *mappedSource) position(admittedAtMs int64, runID string) *keyset.Position {
	c := s.columns
	if c.runID.Kind == dialect.UUID {
		ceiling, exists := ceilingUUID(runID)
		if !exists { // every admission of that millisecond comes after it
			return &keyset.Position{Time: c.admittedAt.Typed(admittedAtMs + 1)}
		}
		runID = ceiling
	}
	return &keyset.Position{Time: c.admittedAt.Typed(admittedAtMs), Tie: c.runID.Typed(runID)}
}

// ceilingUUID returns the least UUID whose text is not below s, if there is one.
// The same UUIDs lie below both.
func ceilingUUID(s string) (string, bool) {
	uuid := []byte("ffffffff-ffff-ffff-ffff-ffffffffffff")
	if string(uuid) < s {
		return "", false
	}
	for i := range uuid {
		if uuid[i] == '-' {
			continue
		}
		// Lower each digit in turn as far as it can go.
		for _, digit := range []byte("0123456789abcdef") {
			uuid[i] = digit
			if string(uuid) >= s {
				break
			}
		}
	}
	return string(uuid), true
}
