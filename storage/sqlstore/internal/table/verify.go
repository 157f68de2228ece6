package table

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

const verifyBatch = 1000

// Verify is explained at sqlstore.TableStore.Verify.
func (s *Store) Verify(ctx context.Context, t tenant.ID, report func(Problem)) (rows int, err error) {
	q := storage.Query{Tenant: t}
	c, err := s.begin(ctx, &q)
	if err != nil {
		return 0, err
	}
	if c == nil {
		return 0, fmt.Errorf("no row can have the tenant %q; %s", t, s.tenantRemedy())
	}
	v := newVerifier(c, &q)
	// No statement is open while report runs.
	batch := func(read func(context.Context) error) error {
		err := paging.Call(ctx, math.MaxInt64, read) // for a panic in Table.Columns; only ctx limits the time
		for _, problem := range v.found {
			report(problem)
		}
		v.found = nil
		return err
	}
	for more := true; more; more = v.walk.stopped {
		v.walk.left, v.walk.stopped = verifyBatch+1, false
		if err := batch(v.walk.run); err != nil {
			return v.rows, err
		}
	}
	err = batch(v.readUnplaced)
	return v.rows, err
}

func (s *Store) tenantRemedy() string {
	switch len(s.config.Spec.Tenant) {
	case 0:
		return "pass Table.OnlyTenant"
	case 1:
		return "encode the stored value with Codecs().Tenant"
	}
	return "join the stored values with codec.Separator, and encode that with Codecs().Tenant"
}

// A verifier is the sink that looks for problems.
type verifier struct {
	walk     *walk
	sequence paging.Sequence
	missed   bool // the row does not meet Table.Unfinished
	encoded  []byte
	rows     int
	found    []Problem
}

func newVerifier(c *call, q *storage.Query) *verifier {
	v, m := new(verifier), c.layout.mapping
	v.walk = c.newWalk(q, v)
	v.walk.skipsOdd = true
	if m.Unfinished != "" {
		v.walk.row.addMember(&mapping.Member{
			Column: dialect.TextOf(m.Dialect, "(CASE WHEN ("+m.Unfinished+") THEN 0 ELSE 1 END)"),
			Fill:   func(_ *storage.Run, missed *mapping.Value) { v.missed = missed.Is("1") },
		})
	}
	for _, l := range m.AllLabels() {
		if l.Source != nil && (l.Source.Kind == dialect.Text || l.Source.Loose) {
			v.walk.row.addMember(&mapping.Member{
				Key: "label " + l.Name, Column: l.Source, Fill: func(_ *storage.Run, source *mapping.Value) { checkJSON(l, source) },
			})
		}
	}
	return v
}

// checkJSON fails a text from which a label can take no values. A list never reads it.
func checkJSON(l *mapping.Label, v *mapping.Value) {
	isObject := l.Key != "" || l.Name == mapping.AnyName
	switch data := bytes.TrimSpace(v.Bytes()); {
	case len(data) == 0 || string(data) == "null":
	case !isObject && (!json.Valid(data) || data[0] == '{'):
		v.Fail(errors.New("it is not a JSON array"))
	case isObject && (!json.Valid(data) || data[0] != '{'):
		v.Fail(errors.New("it is not a JSON object"))
	}
}

// readUnplaced finds the rows that the walk has left out.
func (v *verifier) readUnplaced(ctx context.Context) error {
	c, m := v.walk.call, v.walk.row.mapping
	r := newRow(m, storage.AllMembers)
	b := c.builder()
	b.Write("SELECT ", strings.Join(r.columns(0), ", "))
	b.From(m.From(), c.cond.Where(), []sqltext.Cond{sqltext.Not(condition.Listable(m))})
	return c.withTimeLimit(ctx, time.Time{}, func(ctx context.Context) error {
		return c.query(ctx, b, false, func(rows *sql.Rows) (bool, error) {
			if err := rows.Scan(r.dest...); err != nil {
				return false, err
			}
			_, problem := r.place(m.Created)
			if problem == nil {
				problem = &Problem{r.storedID, CauseTime, errors.New("the database cannot compare it with other times")}
			}
			v.skip(*problem)
			return true, nil
		})
	})
}

func (v *verifier) skip(problem Problem) {
	v.rows++
	v.found = append(v.found, problem)
}

func (*verifier) reach(storage.Position, bool) bool { return true }

// take leaves the last row of a batch to the next. It is read to see a tie that
// is repeated across batches, which the next would pass over.
func (v *verifier) take(r *row) bool {
	if v.walk.left == 1 {
		return false
	}
	v.rows++
	if match, ok := codec.Find(r.mapping.Codecs.ID, r.run.ID.Opaque); !ok || match.Whole && match.Text != r.storedID {
		r.report(CauseID, fmt.Errorf("its name %s does not decode to it", r.run.ID.Opaque))
	}
	if v.missed && !r.run.Status.Finished() {
		r.report(CauseStatus, fmt.Errorf("it is %s, but does not meet Table.Unfinished, so a filter may miss it", r.run.Status))
	}
	v.checkZone(r)
	checkDeclared(r)
	v.checkRun(r)
	v.found = append(v.found, r.problems...)
	return true
}

// checkZone reports a run that seems to come from the future, as new ones do that were
// written east of Greenwich.
func (v *verifier) checkZone(r *row) {
	const least, furthest = 20 * time.Minute, 14 * time.Hour
	l, ahead := v.walk.call.layout, time.Until(r.run.CreatedAt)
	if l.assumesUTC() && ahead > least && ahead <= furthest {
		r.report(CauseTime, l.notInUTC(fmt.Sprintf("this row would be created only in %v", ahead.Round(time.Minute))))
	}
}

// checkDeclared reports a function that fills in more than its own entry of Table.Members says.
// A list would not always call it.
func checkDeclared(r *row) {
	for i, value := range r.members {
		x := value.Member
		if !x.Declared || !x.ByHost {
			continue
		}
		alone := filled(keysOf(&r.run), r.members[i:i+1])
		if alone.Owner.Workspace != "" || paging.Filled(alone)&^x.Fills != 0 {
			r.report(CauseColumn, fmt.Errorf("%s: its function fills in more than Table.Members says; correct that entry, or take it out", x.Key))
		}
	}
}

// checkRun reports what a page would refuse or leave out.
func (v *verifier) checkRun(r *row) {
	encoded, unusable, err := storage.Salvage(v.encoded[:0], &r.run, 0)
	v.encoded = encoded
	if err == nil {
		err = v.sequence.Advance(r.run.CreatedAt, []byte(r.run.TieKey))
	}
	if err != nil {
		r.report(CauseInvalid, err)
	}
	for _, err := range unusable {
		if member, ok := errors.AsType[*storage.InvalidMemberError](err); ok && member.Member == "owner" {
			r.report(CauseInvalid, err)
		} else {
			r.report(CauseMember, err)
		}
	}
}
