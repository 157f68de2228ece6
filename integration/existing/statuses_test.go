package existing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestStatusRules(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.StatusRules = []sqlstore.StatusRule{
			{Stored: "done", If: "note = 'why?' OR repo = 1 -- either", Status: filter.Cancelled},
			{Stored: "done", If: "note IS NOT NULL", Status: filter.Failed},
			{Stored: "it's", If: "note IS NOT NULL", Status: filter.Paused},
		}
		for id, row := range [][2]any{
			{"done", nil}, {"done", "why?"}, {"done", "boom"}, {"dead", nil}, {"new", nil}, {"retry", "x"}, {"it's", "x"}, {"it's", nil},
		} {
			h.addJob(t, id, "acme", "build", row[0])
			h.exec(t, "UPDATE jobs SET note = ? WHERE id = ?", row[1], id)
		}
		for _, table.Unindexed = range [][]string{nil, {"state"}} {
			l := newList(t, h.open(t, table))
			for status, want := range map[filter.Status][]int{
				filter.Completed: {0}, filter.Cancelled: {1}, filter.Failed: {3, 2}, filter.Pending: {5, 4},
				filter.Paused: {6}, filter.Running: {7}, filter.WaitingInput: nil,
			} {
				assert.Equal(t, want, l.ids(t, "acme", "", status), status)
			}
			assert.Equal(t, []int{3, 2, 1}, l.ids(t, "acme", "build", filter.Failed, filter.Cancelled))
		}
	})
}

func TestUnknownStatuses(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.db.SetMaxOpenConns(1) // which must be enough
		l := newList(t, h.open(t, h.createJobs(t)))
		for id, state := range []any{"busy", "aborting", "done", nil, "zombie", "", "busy", "aborting"} {
			h.addJob(t, id, "acme", "build", state)
		}
		h.addJob(t, 8, "other", "build", "foreign")
		assert.Len(t, l.ids(t, "acme", ""), 8)
		var problem *sqlstore.RowError
		require.ErrorAs(t, l.warnings[0], &problem)
		assert.Equal(t, sqlstore.CauseStatus, problem.Cause)
		assert.EqualError(t, problem, `row "7": status: "aborting" is not mapped`)

		want := []int{7, 6, 5, 4, 3, 1, 0}
		check := func() {
			t.Helper()
			assert.Equal(t, want, l.ids(t, "acme", "", filter.Running))
			assert.Equal(t, want, l.ids(t, "acme", "build", filter.Running, filter.Failed))
			result, err := l.List(t.Context(), runlist.Request{
				Tenant: "acme", Filter: filter.Filter{Statuses: filter.Statuses(filter.Running)}, Count: true,
			})
			require.NoError(t, err)
			assert.Equal(t, len(want), result.Total)
		}
		check()

		// Too many for a seek each.
		for id := 10; id < 30; id++ {
			h.addJob(t, id, "acme", "build", fmt.Sprint("step ", id))
			want = append([]int{id}, want...)
		}
		check()
	})
}

// Whether the database takes DONE for done, rows and filters must agree.
func TestStatusInAnotherCase(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		l := newList(t, h.open(t, h.createJobs(t)))
		h.addJob(t, 1, "acme", "build", "DONE")
		run := l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})[0]
		assert.Equal(t, []int{1}, l.ids(t, "acme", "", run.Status))
		assert.Equal(t, []int{1}, l.ids(t, "acme", "", filter.Completed, filter.Running))
	})
}

func TestIntegerStatuses(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.Status, table.Statuses = "repo", map[string]filter.Status{"-1": filter.Failed, "2": filter.Completed}
		for id := range 4 {
			h.addJob(t, id, "acme", "build", nil)
		}
		h.exec(t, "UPDATE jobs SET repo = id - 1")
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{3, 0}, l.ids(t, "acme", "", filter.Failed, filter.Completed))
		assert.Equal(t, []int{2, 1}, l.ids(t, "acme", "", filter.Running))
	})
}

func TestLabelsAddedToAnEnum(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		if h.Dialect == sqlstore.SQLite {
			return // it has no enums
		}
		const labels = "'new', 'retry', 'busy', 'done', 'dead'"
		table := h.createJobs(t)
		if h.Dialect == sqlstore.PostgreSQL {
			h.exec(t, "CREATE TYPE state AS ENUM ("+labels+")")
		}
		h.exec(t, "ALTER TABLE jobs "+h.pick("", "ALTER state TYPE state USING state::state", "MODIFY state enum("+labels+")"))
		l := newList(t, h.open(t, table))

		h.exec(t, h.pick("", "ALTER TYPE state ADD VALUE 'it''s'", "ALTER TABLE jobs MODIFY state enum("+labels+", 'it''s')"))
		for id, state := range []string{"busy", "it's", "done"} {
			h.addJob(t, id, "acme", "build", state)
		}
		assert.Equal(t, []int{1, 0}, l.ids(t, "acme", "", filter.Running))

		table.Statuses["dnoe"] = filter.Completed
		assert.ErrorContains(t, h.refusal(t, table), `the status "dnoe" is none of the labels of column state: new, retry, busy, done, dead, it's`)
	})
}

// A filter by statuses that most runs have begins in the list of all.
func TestCommonStatuses(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, "CREATE TABLE loose (id bigint, org varchar(20) NOT NULL, created bigint, kind varchar(20), state varchar(20), note text)")
		table.Name, table.Indexes, table.Members = "loose", sqlstore.OneIndex, sqlstore.Members{"note": storage.MemberError}
		random := rand.New(rand.NewPCG(1, 2))
		var want []int
		for id := 90; id > 0; id-- {
			state := []string{"done", "dead", "busy"}[random.IntN(3)]
			if 30 < id && id < 60 {
				state = "busy"
			} else if state != "busy" {
				want = append(want, id)
			}
			// MariaDB reorders rows of unlike sizes in a temporary table.
			h.exec(t, "INSERT INTO loose VALUES (?, 'acme', ?, 'k', ?, ?)", id, id, state, strings.Repeat("x", []int{5, 50, 900, 3000, 5000}[random.IntN(5)]))
		}
		h.exec(t, "INSERT INTO loose (id, org, created, state) VALUES (NULL, 'acme', ?, 'done'), (0, 'acme', NULL, 'done')", want[5])
		l := newList(t, h.open(t, table))
		for _, order := range []runlist.Order{runlist.Newest, runlist.Oldest} {
			for _, limit := range []int{3, 10, 100} {
				runs, skipped, _ := l.pages(t, runlist.Request{Terms: filter.Terms{filter.Statuses(filter.Completed, filter.Failed)}, Order: order, Limit: limit})
				assert.Equal(t, want, numbers(t, runs))
				if limit > len(want) {
					assert.Equal(t, 2, skipped, order)
				}
			}
			slices.Reverse(want)
		}
	})
}
