package history

import (
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A mappedSource is a host's tables with the indexes that a page reads. It never changes.
type mappedSource struct {
	columns  *mappedColumns
	path     *catalog.Path // through the admissions' index
	from     string
	selected []string // the SQL for each of admissionColumns
}

// newMappedSource finds the indexes, or returns a *catalog.Missing.
func newMappedSource(flavor *Flavor, c *mappedColumns) (*mappedSource, error) {
	var missing catalog.Missing
	path, err := missing.FindPath(c.admissions, catalog.List{
		Name: "the history in " + c.admissions.Name,
		Keys: []*dialect.Column{c.project, c.pack, c.workflow},
		Time: c.admittedAt,
		Tie:  c.runID,
	})
	if err != nil {
		return nil, err
	}
	var byID *catalog.Index
	if c.runs != nil {
		byID = missing.Find(c.runs, catalog.Want{
			Problem:    "no index of " + c.runs.Name + " finds a run by its id",
			Fits:       c.findsRun,
			Suffix:     "_by_id",
			Definition: "(" + c.runs.IndexPart(c.runsID, false) + ")",
		})
	}
	if err := missing.Err(); err != nil {
		return nil, err
	}

	join, state := "", c.state
	if c.runs != nil {
		on := c.equal(c.runsID, c.runID) + " AND " + c.equal(c.runsProject, c.project)
		join, state = flavor.joinRuns(c.runs.From(byID.Name), on, c.state)
	}
	keys := []string{c.project.Read(), c.runID.Read(), c.admittedAt.Read(), c.pack.Read(), c.workflow.Read()}
	return &mappedSource{
		columns:  c,
		path:     path,
		from:     c.admissions.From(path.Index.Name) + join,
		selected: append(keys, state...),
	}, nil
}

// findsRun reports whether an index of the runs begins with their id, or with their
// project and then that.
func (c *mappedColumns) findsRun(index catalog.Index) bool {
	if index.Predicate != "" {
		return false
	}
	parts := index.Columns
	return c.runs.Is(parts[0], c.runsID) || len(parts) > 1 && c.runs.Is(parts[0], c.runsProject) && c.runs.Is(parts[1], c.runsID)
}

// equal compares two columns under the collation of the runs', so that their index serves.
func (c *mappedColumns) equal(ofRuns, ofAdmissions *dialect.Column) string {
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
		Index:   s.path.Seek,
		Time:    c.admittedAt.SQL,
		Tie:     c.runID.SQL,
		Limit:   q.Limit,
	}
	target := map[*dialect.Column]string{c.project: q.Target.ProjectID, c.pack: q.Target.PackageName, c.workflow: q.Target.WorkflowID}
	for _, key := range s.path.Keys {
		query.Values = append(query.Values, []keyset.Value{exactly(key, target[key])})
	}
	if q.After != nil {
		query.After = s.position(q.After.AdmittedAtMs, q.After.RunID)
	}
	b := keyset.Builder{Dialect: c.admissions.Dialect}
	b.Select(&query)
	return b.Statement()
}

// exactly returns the value of a key that text spells, byte for byte.
func exactly(key *dialect.Column, text string) keyset.Value {
	value, possible := key.Parse(text)
	switch {
	case !possible:
		return keyset.None
	case key.Exact:
		return keyset.Value{Arg: key.Arg(value)}
	}
	return keyset.Value{Arg: key.Arg(value), Also: []sqltext.Cond{key.SameBytes(text)}}
}

// position returns where a page begins. A request may name any run id, also one
// that a column of UUIDs cannot be compared with.
func (s *mappedSource) position(admittedAtMs int64, runID string) *keyset.Position {
	c := s.columns
	arg := func(column *dialect.Column, value any) any { return keyset.Hide(column.Dialect, column.Arg(value)) }
	if c.runID.Kind == dialect.UUID {
		ceiling, exists := ceilingUUID(runID)
		if !exists { // every admission of that millisecond comes after it
			return &keyset.Position{Time: arg(c.admittedAt, admittedAtMs+1)}
		}
		runID = ceiling
	}
	return &keyset.Position{Time: arg(c.admittedAt, admittedAtMs), Tie: arg(c.runID, runID)}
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
