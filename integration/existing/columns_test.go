package existing

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
)

// oneJob returns a table with one job, whose note is 1.5.
func (h *host) oneJob(t *testing.T) sqlstore.Table {
	table := h.createJobs(t)
	h.exec(t, "INSERT INTO jobs VALUES (1, 'acme', 1, 'build', 'done', 7, '1.5')")
	return table
}

func onlyRun(t *testing.T, store storage.Storage) storage.Run {
	t.Helper()
	runs := newList(t, store).walk(t.Context(), t, runlist.Request{Tenant: "acme"})
	require.Len(t, runs, 1)
	return runs[0]
}

func TestColumnsCannotChangeMappedFields(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.oneJob(t)
		want := onlyRun(t, h.open(t, table))
		var change func(*storage.Run)
		table.Columns = sqlstore.Columns{"note": func(r *storage.Run, _ *sqlstore.Value) { change(r) }}
		store := h.open(t, table)
		for _, c := range []struct {
			says   string
			change func(*storage.Run)
		}{
			{"use Table.StatusRules", func(r *storage.Run) { r.Status = filter.Failed }},
			{"the id", func(r *storage.Run) { r.ID.Opaque = "0000000000000002" }},
			{"creation time", func(r *storage.Run) { r.CreatedAt = time.Now() }},
			{"tie key", func(r *storage.Run) { r.TieKey = "x" }},
			{"workflow", func(r *storage.Run) { r.WorkflowID = "other" }},
		} {
			change = c.change
			assert.Equal(t, want, onlyRun(t, store))
			assert.Contains(t, strings.Join(problems(t, store), "\n"), c.says)
		}
	})
}

func TestFailedValueIsNotPublished(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.oneJob(t)
		table.Columns = sqlstore.Columns{
			"kind": func(r *storage.Run, v *sqlstore.Value) {
				r.CurrentNodeID, r.Metrics = v.Text(), &storage.Metrics{Cost: &storage.Cost{Model: "m"}}
			},
			"note": func(r *storage.Run, v *sqlstore.Value) {
				n := v.Int()
				r.EngineVersion, r.Metrics.Cost.DurationMs, r.Owner.Subject.ID = &n, &n, fmt.Sprint(n)
			},
			"repo": func(r *storage.Run, v *sqlstore.Value) {
				s := &r.Owner.Subject
				r.Owner.Workspace, s.Issuer, s.Lane, s.Kind = v.Text(), "app", "session", "user"
			},
		}
		store := h.open(t, table)
		run := onlyRun(t, store)
		assert.Equal(t, storage.MemberEngineVersion|storage.MemberMetrics, run.Omitted)
		assert.Nil(t, run.EngineVersion)
		assert.Nil(t, run.Metrics)
		assert.Equal(t, "legacy", run.Owner.Subject.ID)
		assert.Equal(t, []string{"build", "7"}, []string{run.CurrentNodeID, run.Owner.Workspace})
		assert.Equal(t, []string{`row "1": column: note: it is not a 64-bit integer`}, problems(t, store))

		h.exec(t, "UPDATE jobs SET note = '2'")
		run = onlyRun(t, store)
		assert.Zero(t, run.Omitted)
		assert.Equal(t, "2", run.Owner.Subject.ID)
	})
}

func TestEachFailedMemberIsMarked(t *testing.T) {
	h := newHost(t, dbtest.SQLiteBackends()[0])
	table := h.oneJob(t)
	var name string
	table.Columns = sqlstore.Columns{"note": func(r *storage.Run, v *sqlstore.Value) {
		v.Fail(errors.New("no good"))
		switch field := reflect.ValueOf(r).Elem().FieldByNameFunc(func(s string) bool { return strings.EqualFold(s, name) }); field.Kind() {
		case reflect.String:
			field.SetString("x")
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		default:
			field.Set(reflect.ValueOf(map[bool]any{true: r.ID, false: r.CreatedAt}[name == "parentRunId"]))
		}
	}}
	store := h.open(t, table)
	for name = range strings.SplitSeq(storage.Members(record.Snapshot).String(), ", ") {
		assert.Equal(t, name, onlyRun(t, store).Omitted.String())
		assert.Len(t, problems(t, store), 1, name)
	}
}

func TestVerifyReturnsAPanic(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.oneJob(t)
		table.Columns = sqlstore.Columns{"note": func(r *storage.Run, v *sqlstore.Value) { r.Error.Message = v.Text() }}
		_, err := h.open(t, table).Verify(t.Context(), "acme", nil)
		assert.ErrorContains(t, err, "nil pointer dereference")
		assert.Zero(t, h.db.Stats().InUse)
	})
}

func TestQuotedKeyIsAColumn(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.oneJob(t)
		table.Columns = sqlstore.Columns{`"note"`: func(r *storage.Run, v *sqlstore.Value) { r.CurrentNodeID = v.Text() }}
		assert.Equal(t, "1.5", onlyRun(t, h.open(t, table)).CurrentNodeID)
	})
}

func TestOwnerAndTags(t *testing.T) {
	h := newHost(t, dbtest.PostgresBackend)
	table := h.oneJob(t)
	h.exec(t, `ALTER TABLE jobs ADD started_by text DEFAULT 'Ann Lee', ADD tags text[] DEFAULT '{a,"b c"}'`)
	table.Columns = sqlstore.Columns{
		"started_by": func(r *storage.Run, v *sqlstore.Value) {
			r.Owner.Subject = storage.Subject{Issuer: "app", ID: codec.Subject().Encode(v.Text()), Lane: "session", Kind: "user"}
		},
		"to_json(tags)": func(r *storage.Run, v *sqlstore.Value) { v.Fail(json.Unmarshal(v.Bytes(), &r.Tags)) },
	}
	run := onlyRun(t, h.open(t, table))
	assert.Equal(t, "Ann~20Lee", run.Owner.Subject.ID)
	assert.Equal(t, []string{"a", "b c"}, run.Tags)
}

type hexID struct{}

func (hexID) Encode(s string) string { return hex.EncodeToString([]byte(s)) }
func (c hexID) Decode(name string) (string, bool) {
	b, err := hex.DecodeString(name)
	return string(b), err == nil && c.Encode(string(b)) == name
}

func TestBinaryID(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createJobs(t)
		table.Codecs.ID = hexID{}
		h.exec(t, "ALTER TABLE jobs MODIFY id binary(16)")
		want := []string{"ff99139df5e1059396431415e770c600", "8099139df5e1059396431415e770c620", "0099139df5e1059396431415e770c6dd"}
		for _, id := range want {
			h.exec(t, "INSERT INTO jobs (id, org, created, kind, state) VALUES (unhex(?), 'acme', 1, 'build', 'new')", id)
		}
		var got []string
		for _, run := range newList(t, h.open(t, table)).walk(t.Context(), t, runlist.Request{Tenant: "acme", Limit: 1}) {
			got = append(got, run.ID.Opaque)
		}
		assert.Equal(t, want, got)
	})
}
