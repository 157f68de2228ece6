package existing

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

// TestKitWithLabels runs the kit over a table that has every kind of label, a
// finish time and hidden rows, with the times that each driver writes by default.
// Some drivers get only the index of the order, and the others all that are suggested.
func TestKitWithLabels(t *testing.T) {
	dbtest.Each(t, drivers(), func(t *testing.T, b dbtest.Backend) {
		if os.Getenv("LISTRUNS_LONG") == "" && (b.Name == "pq" || b.Name == "mariadb") {
			t.Skip("only in the long form, since another backend runs the same dialect")
		}
		t.Parallel()
		h := newHost(t, b)
		table := h.createRich(t)
		store := h.open(t, table)
		if b.Name != "modernc" && b.Name != "pq" && b.Name != "mariadb" {
			h.follow(t, store)
			store = h.open(t, table)
		}
		w := richWriter{h, store.Codecs()}
		storagetest.Run(t, func(testing.TB) storagetest.Harness {
			return storagetest.Harness{
				Store: store, Insert: w.inserter(1), InsertHidden: w.inserter(0), Update: w.update, Delete: w.delete,
				Members: storage.MemberCompletedAt | storage.MemberInputs | storage.MemberTags | storage.MemberParentRunID,
				Labels:  map[string]storagetest.Label{"branch": {}, "team": {Several: true}, "env": {Several: true}},
			}
		})
	})
}

// follow creates the indexes that a store suggests.
func (h *host) follow(t testing.TB, store *sqlstore.TableStore) {
	suggestions, err := store.SuggestIndexes(t.Context())
	require.NoError(t, err)
	for _, s := range suggestions {
		dbtest.Exec(t, h.db, s.Statements...)
	}
	require.NoError(t, store.Ready(t.Context()))
	suggestions, err = store.SuggestIndexes(t.Context())
	require.NoError(t, err)
	require.Empty(t, suggestions)
}

func (h *host) createRich(t testing.TB) sqlstore.Table {
	stamp := h.pick("datetime", "timestamptz", "datetime(6)")
	if h.Dialect == sqlstore.MySQL {
		h.exec(t, "ALTER DATABASE CHARACTER SET utf8mb4")
	}
	h.exec(t, `CREATE TABLE runs (org varchar(140) NOT NULL, id varchar(140) NOT NULL, created `+stamp+`, flow varchar(140), state varchar(20),
		shown integer, ended `+stamp+`, input `+h.pick("text", "text", "longtext")+`, parent varchar(140), branch varchar(256),
		tags `+h.pick("text", "text[]", "json")+`, meta `+h.pick("text", "jsonb", "json")+`)`)
	h.exec(t, "CREATE TABLE run_values (org varchar(140), run varchar(140), name varchar(20), value varchar(256))")
	h.exec(t, "CREATE INDEX by_id ON runs (id)")
	h.exec(t, "CREATE INDEX by_run ON run_values (run)")
	table := sqlstore.Table{
		Name: "runs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", FinishedAt: "ended", Workflow: "flow", Status: "state",
		Statuses: map[string]filter.Status{}, OtherStatus: filter.Running, Indexes: sqlstore.OneIndex,
		Visible: "shown = $1", VisibleArgs: func(context.Context, tenant.ID) ([]any, error) { return []any{1}, nil },
		Members: sqlstore.Members{"input": storage.MemberInputs},
		Labels: sqlstore.Labels{
			"branch": {Column: "branch"},
			"parent": {Column: "parent"},
			"tag":    {Array: "tags"},
			"team":   {JSON: "meta", Key: "team.name"},
			"env": {Column: "value", From: "run_values", Where: "run = runs.id AND name = 'env' AND " +
				h.same("run", "runs.id") + " AND " + h.same("run_values.org", "runs.org")},
		},
	}
	for s := range filter.AllStatuses.All() {
		table.Statuses[string(s)] = s
	}
	return table
}

// same returns the condition that two texts are equal under any collation.
func (h *host) same(a, b string) string {
	return h.pick(a+" = "+b, a+" = "+b, "CAST("+a+" AS BINARY) = "+b)
}

type richWriter struct {
	*host
	codecs sqlstore.Codecs
}

func (w richWriter) key(id tenant.RunID) []any {
	return []any{stored(w.codecs.Tenant, string(id.Tenant)), stored(w.codecs.ID, id.Opaque)}
}

// changing returns the values of the columns from state on, but shown.
func (w richWriter) changing(r *storage.Run) []any {
	values := make([]any, 7)
	if values[0] = string(r.Status); !r.CompletedAt.IsZero() {
		values[1] = r.CompletedAt.In(time.FixedZone("west", -(3*60+30)*60))
	}
	if r.Inputs != nil {
		values[2] = string(r.Inputs)
	}
	if !r.ParentRunID.IsZero() {
		values[3] = stored(w.codecs.ID, r.ParentRunID.Opaque)
	}
	if branch := r.Labels["branch"]; len(branch) > 0 {
		values[4] = branch[0]
	}
	// A table keeps no tag that is not a label's value.
	if r.Tags = slices.DeleteFunc(r.Tags, func(tag string) bool { return ident.CheckLabelValue(tag) != nil }); len(r.Tags) == 0 {
		r.Tags = nil
	}
	values[5], values[6] = toJSON(append([]string{}, r.Tags...)), toJSON(map[string]any{"team.name": r.Labels["team"]})
	if team := r.Labels["team"]; len(team) == 1 {
		values[6] = toJSON(map[string]any{"team.name": team[0]})
	}
	return values
}

func toJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// tags returns the SQL that makes the column's value of a JSON array.
func (w richWriter) tags() string {
	return w.pick("?", "ARRAY(SELECT jsonb_array_elements_text(?::text::jsonb))", "?")
}

func (w richWriter) atomically(ctx context.Context, write func(exec func(string, ...any))) error {
	tx, err := w.db.BeginTx(ctx, &sql.TxOptions{})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	write(func(statement string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, w.Translate(statement), args...)
		}
	})
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (w richWriter) addValues(exec func(string, ...any), r *storage.Run) {
	for _, value := range r.Labels["env"] {
		exec("INSERT INTO run_values VALUES (?, ?, 'env', ?)", append(w.key(r.ID), value)...)
	}
}

func (w richWriter) inserter(shown int) func(context.Context, ...storage.Run) error {
	return func(ctx context.Context, runs ...storage.Run) error {
		return w.atomically(ctx, func(exec func(string, ...any)) {
			for chunk := range slices.Chunk(runs, 200) {
				var args []any
				for i := range chunk {
					r := &chunk[i]
					created := r.CreatedAt.In(time.FixedZone("any", (i%5-2)*3600))
					args = append(args, slices.Concat(w.key(r.ID), []any{created, stored(w.codecs.Workflow, r.WorkflowID), shown}, w.changing(r))...)
					w.addValues(exec, r)
				}
				exec("INSERT INTO runs (org, id, created, flow, shown, state, ended, input, parent, branch, tags, meta) VALUES"+
					strings.Repeat(", (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "+w.tags()+", ?)", len(chunk))[1:], args...)
			}
		})
	}
}

func (w richWriter) where(column string) string {
	return " WHERE " + column + " = ? AND " + w.same("org", "?") + " AND " + w.same(column, "?")
}

func (w richWriter) find(id tenant.RunID) []any { return append(w.key(id)[1:], w.key(id)...) }

func (w richWriter) update(ctx context.Context, runs ...storage.Run) error {
	return w.atomically(ctx, func(exec func(string, ...any)) {
		for i := range runs {
			r := &runs[i]
			exec("UPDATE runs SET state = ?, ended = ?, input = ?, parent = ?, branch = ?, tags = "+w.tags()+", meta = ?"+w.where("id"),
				append(w.changing(r), w.find(r.ID)...)...)
			exec("DELETE FROM run_values"+w.where("run"), w.find(r.ID)...)
			w.addValues(exec, r)
		}
	})
}

func (w richWriter) delete(ctx context.Context, id tenant.RunID) error {
	return cmp.Or(w.try(ctx, "DELETE FROM runs"+w.where("id"), w.find(id)...), w.try(ctx, "DELETE FROM run_values"+w.where("run"), w.find(id)...))
}
