package bundled

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// A seal says that a migration has found the labels and the counts to agree with this very
// table of runs. Writes keep them so, and a restore may not: it can bring any of the tables,
// and leave any out.
//
// A seal is a row of the counts with an empty tenant, a random key, and the identity of the
// tables. The tables are sealed if that is the only such row. So the seal breaks when
//   - counts are restored beside it, since they bring their own;
//   - the tables are restored as a whole on PostgreSQL, or their data over what is there, since
//     their identity changes;
//   - runs or changes are inserted by anyone but the library. On PostgreSQL a trigger sees to that, and on
//     SQLite the library's next insert does.
//
// A broken seal is no fault. It only means that the tables must be verified before they are trusted.
type seals struct {
	intact bool
	text   string // changes whenever they do
}

func (t *Tables) readSeals(ctx context.Context, in conn.Session, facts *schema.Facts) (seals, error) {
	var all []string
	var key int64
	var identity []byte
	b := t.statement("SELECT node, workflows FROM {counts} WHERE tenant = '' ORDER BY node")
	err := t.each(ctx, in, b, []any{&key, &identity}, func() { all = append(all, fmt.Sprint(key)) })
	return seals{
		intact: len(all) == 1 && string(identity) == facts.Identity,
		text:   facts.Identity + ": " + strings.Join(all, " "),
	}, err
}

func (t *Tables) seal(ctx context.Context, in conn.Session) error {
	facts, err := t.schema.Inspect(ctx, in)
	if err != nil {
		return err
	}
	if _, err := t.exec(ctx, in, t.statement("DELETE FROM {counts} WHERE tenant = ''")); err != nil {
		return err
	}
	if !t.flavor.server { // a dump has given the runs other rowids; see breakSealAfterRestore
		_, err := t.exec(ctx, in, t.statement(`UPDATE {labels} SET run_row = last.rowid
			FROM (SELECT rowid, tenant, created_at, sort_key, labels FROM {runs} ORDER BY rowid DESC LIMIT 1) AS last
			WHERE (`+labelColumns+`) = (last.tenant, `+firstLabel+`, last.created_at, last.sort_key)`))
		if err != nil {
			return err
		}
	}
	insert := bulk.Insert{
		Table: t.schema.Qualify(schema.Counts), Columns: "tenant, node, statuses, workflows",
		Args: []any{"", 1 + rand.Int64N(1<<62), []byte{0}, []byte(facts.Identity)},
	}
	_, err = insert.Run(ctx, t.db, in)
	return err
}

const firstLabel = "substr(last.labels, 2, instr(substr(last.labels, 2), ' ') - 1)"

// breakSealAfterRestore is for SQLite, before an insert hides the last run from checkLastRun.
// The library did not write that run if its first label is missing, or names another rowid.
func (t *Tables) breakSealAfterRestore(ctx context.Context, in conn.Session) error {
	_, err := t.exec(ctx, in, t.statement(`UPDATE {counts} SET node = abs(random() / 2), workflows = x'' WHERE tenant = '' AND (
		SELECT NOT EXISTS (SELECT 1 FROM {labels}
			WHERE (`+labelColumns+`) = (last.tenant, `+firstLabel+`, last.created_at, last.sort_key) AND run_row = last.rowid)
		FROM {runs} AS last WHERE trim(labels) <> '' ORDER BY last.rowid DESC LIMIT 1)`))
	return err
}

// checkRows returns an error if the labels or the counts do not agree with the runs. It reads
// a few rows, and all of them once for each time that the seal is broken.
func (t *Tables) checkRows(ctx context.Context, in conn.Session, facts *schema.Facts) error {
	found, err := t.readSeals(ctx, in, facts)
	if err != nil {
		return err
	}
	if last := t.verified.Load(); !found.intact && (last == nil || *last != found.text) {
		err := t.verify(ctx, in)
		if err != nil && ctx.Err() != nil {
			return errors.Join(schema.NeedsMigration("the tables were restored, and could not be checked in time"), err)
		}
		if err != nil {
			return err
		}
		t.verified.Store(&found.text)
	}
	return t.checkLastRun(ctx, in)
}

// checkLastRun is verify for one run. It finds the restores that break no seal: those of runs
// without counts on SQLite, or with triggers disabled on PostgreSQL.
func (t *Tables) checkLastRun(ctx context.Context, in conn.Session) error {
	if err := t.useIndexes(ctx, in); err != nil {
		return err
	}
	var owner tenant.ID
	var created int64
	var sortKey stored.SortKey
	var status, labels string
	b := t.statement("SELECT tenant, created_at, sort_key, status, labels FROM {runs} ORDER BY " + t.flavor.lastRun + " LIMIT 1")
	found, err := t.one(ctx, in, b, &owner, &created, &sortKey, &status, &labels)
	if err != nil {
		return err
	}
	if !found {
		return t.verify(ctx, in) // which has little to read, unless there is much that is wrong
	}
	var wanted [][]any
	for key := range strings.FieldsSeq(labels) {
		wanted = append(wanted, []any{owner, key, created, sortKey, status})
	}
	labelled, err := t.hasLabels(ctx, in, wanted)
	if err != nil {
		return err
	}
	if !labelled {
		return errLabelsDisagree
	}
	counted, err := rollup.Holds(ctx, t.tree(in, owner), created)
	if err != nil {
		return err
	}
	if !counted {
		return errCountsDisagree
	}
	return nil
}

// hasLabels reports whether some tuples of labelColumns and a status are all in the table.
func (t *Tables) hasLabels(ctx context.Context, in conn.Session, wanted [][]any) (bool, error) {
	on := t.sql("("+labelColumns+", run_status) = (%s, %s, %s, %s, %s)",
		t.field(0, "text"), t.field(1, "text"), t.field(2, "bigint"), t.field(3, "text"), t.field(4, "text"))
	found := 0
	_, err := t.one(ctx, in, t.statement("SELECT count(*) FROM %s%s", t.tuples(wanted), t.lookUp(t.sql("{labels}"), on)), &found)
	return found == len(wanted), err
}
