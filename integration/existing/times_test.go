package existing

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// createStamped is createJobs with a creation time of another type.
func (h *host) createStamped(t *testing.T, typ string) sqlstore.Table {
	table := h.createJobs(t)
	h.exec(t, "ALTER TABLE jobs "+h.pick("", "ALTER created TYPE "+typ+" USING NULL", "MODIFY created "+typ))
	table.TimeUnit = 0
	return table
}

func TestTimeThatUpdatesItself(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createStamped(t, "timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)")
		problem, remedy, _ := strings.Cut(h.refusal(t, table).Error(), "as in: ")
		assert.Contains(t, problem, "column created has ON UPDATE CURRENT_TIMESTAMP")
		h.exec(t, remedy)
		assert.Equal(t, time.Millisecond, h.open(t, table).Features().Precision)
	})
}

func TestPrecisionOfTimestamps(t *testing.T) {
	for typ, want := range map[string]time.Duration{
		"timestamp": time.Microsecond, "timestamp(3)": time.Millisecond, "timestamptz(0)": time.Second, "tenths": time.Second / 10,
	} {
		h := newHost(t, dbtest.PostgresBackend)
		h.exec(t, "CREATE DOMAIN tenths AS timestamptz(1)")
		assert.Equal(t, want, h.open(t, h.createStamped(t, typ)).Features().Precision, typ)
	}
}

func TestTimesThatAreNone(t *testing.T) {
	h := newHost(t, dbtest.PostgresBackend)
	table := h.createStamped(t, "timestamptz")
	h.exec(t, "INSERT INTO jobs (id, org, created) VALUES (1, 'acme', 'infinity'), (2, 'acme', '0001-01-01Z')")
	found := problems(t, h.open(t, table))
	if assert.Len(t, found, 2) {
		assert.Equal(t, `row "1": time: "infinity" is no date of the years 1 to 9999`, found[0])
		assert.Contains(t, found[1], "is Go's zero time")
	}
}

func TestZeroDate(t *testing.T) {
	h := newHost(t, dbtest.MariaDBBackend)
	table := h.createJobs(t)
	h.addJob(t, 1, "acme", "build", "new")
	h.exec(t, "ALTER TABLE jobs ADD ended datetime DEFAULT 0")
	table.Columns = sqlstore.Columns{"ended": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = v.Time() }}
	assert.Equal(t, []string{`row "1": column: ended: it is not a time`}, problems(t, h.open(t, table)))
}
