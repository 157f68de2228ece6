package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/tenant"
)

// Verify reads all of t's rows as a list would, newest first, and calls report
// for each problem of each row. It returns how many rows it read. A panic in a
// function of Table.Columns ends it with an error.
//
// It reads in short statements, and none is open while report runs. Like a
// list, it sees only what Table.Visible and Within let ctx see.
func (s *TableStore) Verify(ctx context.Context, t tenant.ID, report func(*RowError)) (rows int, err error) {
	r, err := s.begin(ctx, t)
	if r == nil {
		if err == nil {
			remedy := "encode the stored value with Codecs().Tenant"
			if n := len(s.table.Tenant); n == 0 {
				remedy = "pass Table.OnlyTenant"
			} else if n > 1 {
				remedy = "join the stored values with codec.Separator, and encode that with Codecs().Tenant"
			}
			err = fmt.Errorf("no row can have the tenant %q; %s", t, remedy)
		}
		return 0, wrap("verify", err)
	}
	v := verifier{row: r.newRow()}
	v.sequence.Reset(nil, false, 0)
	for more := true; more; {
		err := r.within(ctx, false, func() error {
			// Call is here for a panic in Table.Columns; only ctx limits the time.
			return paging.Call(ctx, math.MaxInt64, func(context.Context) (err error) {
				more, err = v.batch(ctx)
				return err
			})
		})
		for _, problem := range v.found {
			report(problem)
		}
		if v.found = nil; err != nil {
			return v.count, wrap("verify", err)
		}
	}
	return v.count, nil
}

type verifier struct {
	*row
	after    *keyset.Position
	sequence paging.Sequence
	lastID   string
	encoded  []byte
	count    int
	found    []*RowError
}

// batch checks the next rows. It reads one more, to see a tie that is repeated
// across batches, which the next would pass over.
func (v *verifier) batch(ctx context.Context) (more bool, err error) {
	const size = 1000
	query, _ := v.query(&v.paths[0], storage.Query{Limit: size + 1}, nil)
	query.After = v.after
	b, n := v.builder(), 0
	b.Select(&query)
	var last storage.Position
	err = v.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(v.dest...); err != nil {
			return false, err
		}
		if n++; n > size {
			if more = true; v.build() == nil && v.run.Position().Compare(last) == 0 {
				v.check()
			}
			return false, nil
		}
		if v.check(); n < size {
			return true, nil
		}
		last = v.run.Position()
		return true, v.mark()
	})
	return more, err
}

// mark has the next batch start beyond the current row, even one whose time is
// unreadable.
func (v *verifier) mark() error {
	key, err := v.readTie()
	if err != nil {
		return fmt.Errorf("cannot go on beyond row %q: %w", v.storedID, err)
	}
	var created any = v.created.Text()
	if t, err := v.clock.read(v.created); err == nil {
		created, _ = v.clock.bound(t)
	} else if n, ok := v.created.integer(); ok && v.clock.Kind == dialect.Integer {
		created = v.clock.Typed(n)
	} else {
		created = v.clock.Typed(created)
	}
	v.after = &keyset.Position{Time: created}
	v.after.Tie, err = tieValue(v.tie, key)
	return err
}

func (v *verifier) check() {
	v.count++
	if problem, ok := errors.AsType[*RowError](v.build()); ok {
		v.found = append(v.found, problem)
		return
	}
	if stored, ok := v.codecs.ID.Decode(v.run.ID.Opaque); (!ok || stored != v.storedID) && (len(v.problems) == 0 || v.problems[0].Cause != CauseID) {
		v.report(CauseID, fmt.Errorf("its name %s does not decode to it", v.run.ID.Opaque))
	}
	encoded, unusable, err := paging.Salvage(v.encoded[:0], &v.run, 0)
	if v.encoded = encoded; err == nil {
		err = v.sequence.Advance(v.run.CreatedAt, []byte(v.run.TieKey))
		if err != nil && v.storedID == v.lastID && v.Join+v.View != "" {
			err = errors.New("Table.Join or View repeats this run; it must give one row for each")
		}
	}
	if v.lastID = v.storedID; err != nil {
		v.report(CauseInvalid, err)
	}
	for _, err := range unusable {
		v.report(CauseMember, err)
	}
	v.found = append(v.found, v.problems...)
}
