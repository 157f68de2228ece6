package existing

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func TestAwkwardNames(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		store := h.open(t, h.createJobs(t))
		l := newList(t, store)
		h.addJob(t, -5, "Acme & Co", "github.com/x/y.Fn", "new")
		h.addJob(t, 9, "Acme & Co", "Daily report", "new")
		h.addJob(t, 42, "Acme & Co", "Daily report ", "new")
		h.addJob(t, 43, "Acme & Co", "daily réport", "new")
		h.addJob(t, 44, "Acme & Co", "", "new")
		h.addJob(t, 45, "Acme & Co", "x'); DROP TABLE jobs; --", "new")
		h.addJob(t, 50, "acme & co", "Daily report", "new")
		h.addJob(t, 51, "Acme & Co ", "Daily report", "new")
		h.exec(t, "UPDATE jobs SET created = 1")

		const org = "Acme_20_26_20Co.-"
		runs := l.walk(t.Context(), t, runlist.Request{Tenant: org, Limit: 1})
		require.Equal(t, []int{45, 44, 43, 42, 9, -5}, numbers(t, runs))
		assert.Equal(t, org+"/0000000000000009", runs[4].ID.String())
		assert.Equal(t, "Daily~20report", runs[4].WorkflowID)
		assert.Equal(t, "github.com~2Fx~2Fy.Fn", runs[5].WorkflowID)
		assert.Equal(t, runs[5].ID.Opaque, store.Codecs().ID.Encode("-5"))
		for i, run := range runs {
			assert.Equal(t, numbers(t, runs[i:i+1]), l.ids(t, org, run.WorkflowID))
		}
		assert.Equal(t, []int{50}, l.ids(t, "acme_20_26_20co.-", ""))
		assert.Equal(t, []int{50}, l.ids(t, "acme~20~26~20co", ""), "as the first release spelled it")
		for _, other := range []string{"github.com~2fx~2fy.Fn", "~44aily~20report", "~FF", "~00", "~F0~9F~98~80"} {
			assert.Empty(t, l.ids(t, org, other), other)
			assert.Empty(t, l.ids(t, tenant.ID(other), ""), other)
		}
		assert.Empty(t, l.ids(t, "~41cme~20~26~20Co", ""))
		assert.Empty(t, l.warnings)
	})
}

func TestNamesWithoutARoundTrip(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.OtherWorkflow = "unnamed"
		l := newList(t, h.open(t, table))
		h.addJob(t, 1, "acme", nil, "new")
		h.addJob(t, 2, "acme", "unnamed", "done")
		h.addJob(t, 3, "acme", nil, "done")
		h.addJob(t, 4, "acme", "build", "done")
		assert.Equal(t, []int{3, 2, 1}, l.ids(t, "acme", "unnamed"))
		assert.Equal(t, []int{3, 2}, l.ids(t, "acme", "unnamed", filter.Completed))
		assert.ErrorContains(t, l.warnings[0], `row "3": workflow: it is NULL`)

		h.addJob(t, 5, "acme", strings.Repeat("/", 50), "done")
		assert.Equal(t, []int{5}, l.ids(t, "acme", l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})[0].WorkflowID))

		// An id that its codec leaves invalid does not block the walk either.
		table.Codecs.ID = codec.Verbatim()
		store := h.open(t, table)
		l = newList(t, store)
		runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})
		require.Len(t, runs, 5)
		assert.Equal(t, codec.Digest("5"), runs[0].ID.Opaque)
		assert.ErrorContains(t, l.warnings[0], `row "5": id: `)
		run, err := store.Get(t.Context(), runs[0].ID)
		require.NoError(t, err)
		assert.Equal(t, runs[0].ID, run.ID)
	})
}

func TestTenantColumns(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		for id, org := range []string{"acme.io", "acme.io", "acme", "acme.io"} {
			h.addJob(t, id, org, "build", "new")
		}
		h.exec(t, "UPDATE jobs SET repo = CASE WHEN id = 1 THEN 8 ELSE 7 END")

		table.Tenant = []string{"org", "repo"}
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{3, 0}, l.ids(t, "acme~2Eio.7", ""))
		assert.Equal(t, []int{3, 0}, l.ids(t, "acme~2Eio.7", "build", filter.Pending, filter.Running))
		for _, other := range []tenant.ID{"acme.io.7", "acme~2Eio.07", "acme~2Eio.7~2E0", "acme~2Eio", "acme.99999999999999999999"} {
			assert.Empty(t, l.ids(t, other, ""), other)
		}

		table.Tenant, table.OnlyTenant = nil, "us"
		l = newList(t, h.open(t, table))
		assert.Equal(t, []int{3, 2, 1, 0}, l.ids(t, "us", ""))
		assert.Equal(t, []int{3, 2, 1, 0}, l.ids(t, "us", "", filter.Pending, filter.Running))
		assert.Empty(t, l.ids(t, "them", ""))
	})
}

func TestTieColumn(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD COLUMN seq "+h.pick("integer", "smallint", "bigint unsigned")+" NOT NULL DEFAULT 0")
		for id, seq := range []string{h.pick("9223372036854775807", "32767", "18446744073709551615"), "10", "9", "0"} {
			h.addJob(t, id, "acme", "build", "new")
			h.exec(t, "UPDATE jobs SET created = 1, seq = "+seq+" WHERE id = ?", id)
		}
		table.Tie = "seq"
		runs := newList(t, h.open(t, table)).walk(t.Context(), t, runlist.Request{Tenant: "acme", Limit: 1})
		assert.Equal(t, []int{0, 1, 2, 3}, numbers(t, runs))
	})
}

func TestNarrowCharacterSet(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		if h.Dialect != sqlstore.MySQL {
			return // no column of the others has a character set of its own
		}
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs CONVERT TO CHARACTER SET latin1")
		h.addJob(t, 1, "café", "crème", "new")
		h.addJob(t, 2, "cafe", "creme", "né")
		h.addJob(t, 3, "café", "?", "né")
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{1}, l.ids(t, "caf~C3~A9", "cr~C3~A8me"))
		assert.Equal(t, []int{3}, l.ids(t, "caf~C3~A9", "", filter.Running))
		assert.Empty(t, l.ids(t, "caf~C3~A9", "~F0~9F~98~80"))
	})
}
