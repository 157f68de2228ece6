package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A statement is the part of a shape's query that its reader decides.
type statement struct {
	in     stretch
	adjust func(*keyset.Query) // sets the columns and the limit
	dest   []any               // for those columns
	each   func() (more bool)  // is called after each row has been scanned
}

// maxLearned is how many further values of an open key get a seek of their own.
const maxLearned = 16

// errSeeks marks the failure of seeks that a plain statement might not have: their index
// may have been dropped or renamed.
var errSeeks = errors.New("the seeks failed")

// run runs a statement in a shape. If an open key turns out to have further values, it
// gives the shape a seek for each or, if they are too many, makes it plain.
func (c *call) run(ctx context.Context, s *shape, st statement) error {
	if err := c.closeEnum(ctx, s); err != nil {
		return err
	}
	for learned := 0; ; learned++ {
		q, err := s.query(st.in)
		if err != nil {
			return err
		}
		st.adjust(&q)
		b := c.builder()
		s.write(b, &q)

		var found sql.NullInt64
		var other sql.NullString
		dest, scanned := st.dest, false
		if s.open != nil {
			dest = append(slices.Clip(dest), &found, &other)
		}
		err = c.query(ctx, b, s.passesNoRow(), func(rows *sql.Rows) (bool, error) {
			scanned = true
			if err := rows.Scan(dest...); err != nil || s.open != nil && !found.Valid {
				return false, err
			}
			return st.each(), nil
		})
		switch {
		case err != nil && s.path != nil && !scanned && ctx.Err() == nil:
			return fmt.Errorf("%w: %w", errSeeks, err)
		case err != nil || !other.Valid:
			return err
		case learned == maxLearned || !s.addSeek(other.String):
			*s = *c.layout.plain(c.cond)
		}
	}
}

// closeEnum gives a status that is an enum of MySQL a seek for each unmapped label. To find
// those that rows have, that database would read all of the tenant's entries.
func (c *call) closeEnum(ctx context.Context, s *shape) error {
	status := &c.layout.mapping.Status
	if s.open == nil || !s.open.Column.Same(status.Column) || status.Column.Kind != dialect.Enum || status.Column.Dialect.Extras().Recursive {
		return nil
	}
	query, labelsOf := c.layout.table.MySQLLabels(status.Column)
	b := c.builder()
	b.Cond(query)
	var wholeType string
	if found, err := c.scanOne(ctx, b, &wholeType); !found {
		return err
	}
	for _, label := range labelsOf(wholeType) {
		if !slices.ContainsFunc(status.Known, func(known mapping.StoredStatus) bool { return known.Text == label }) {
			s.addSeek(label)
		}
	}
	s.open.Others, s.open = nil, nil
	return nil
}
