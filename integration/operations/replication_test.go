package operations_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage"
)

// A subscription is logical replication between two databases of one server.
type subscription struct{ publisher, subscriber database }

func subscribe(t *testing.T, publisher, subscriber database, tables string) subscription {
	address, err := url.Parse(publisher.dsn)
	require.NoError(t, err)
	slot := strings.TrimPrefix(address.Path, "/")
	publisher.exec(t,
		"CREATE TABLE IF NOT EXISTS beats (n serial PRIMARY KEY)",
		"CREATE PUBLICATION runs FOR "+tables,
		// Within one server, CREATE SUBSCRIPTION would wait for itself to make the slot.
		"SELECT pg_create_logical_replication_slot('"+slot+"', 'pgoutput')")
	subscriber.exec(t,
		"CREATE TABLE beats (n integer PRIMARY KEY)",
		fmt.Sprintf("CREATE SUBSCRIPTION runs CONNECTION '%s' PUBLICATION runs WITH (create_slot = false, slot_name = %s, disable_on_error)",
			publisher.dsn, slot))
	t.Cleanup(func() { require.NoError(t, server.ExecPostgres(subscriber.dsn, "DROP SUBSCRIPTION IF EXISTS runs")) })
	s := subscription{publisher: publisher, subscriber: subscriber}
	s.catchUp(t)
	return s
}

func (s subscription) catchUp(t *testing.T) {
	t.Helper()
	beat := s.publisher.number(t, "INSERT INTO beats DEFAULT VALUES RETURNING n")
	arrived := fmt.Sprintf("SELECT count(*) FROM beats WHERE n = %d AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('r', 's'))", beat)
	const failed = "SELECT count(*) FROM pg_subscription JOIN pg_database d ON d.oid = subdbid WHERE datname = current_database() AND NOT subenabled"
	deadline := time.Now().Add(time.Minute)
	for s.subscriber.number(t, arrived) == 0 {
		require.Zero(t, s.subscriber.number(t, failed), "replication has met an error")
		require.True(t, time.Now().Before(deadline), "replication has stalled")
		time.Sleep(50 * time.Millisecond)
	}
}

// The subscriber serves lists for a while, and then takes over.
func TestLogicalReplication(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, tables string
		mayRefuse    bool
	}{
		{name: "all tables", tables: "ALL TABLES"},
		{name: "only what is not derived", tables: "TABLE beats, listruns_runs, listruns_admissions, listruns_audit", mayRefuse: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			publisher, subscriber := newPostgres(t), newPostgres(t)
			o, primary := fill(t, publisher)
			subscriber.migrate(t)
			replica := subscriber.open(t)
			s := subscribe(t, publisher, subscriber, c.tables)
			serve := func() {
				t.Helper()
				s.catchUp(t)
				err := replica.runs.Ready(t.Context())
				if c.mayRefuse && err != nil {
					require.ErrorContains(t, err, "ALTER PUBLICATION")
					return
				}
				require.NoError(t, err)
				o.check(t, replica)
			}
			serve()

			o.write(t, primary)
			publisher.exec(t, "DELETE FROM listruns_audit WHERE occurred_at_ms >= 0 AND occurred_at_ms < 1")
			o.audits = o.audits[1:]
			publisher.migrate(t) // as each deployment does
			serve()

			// This leaves a backlog of changes to the counts, which a reader might want to sum.
			o.add(t, primary, 2500)
			publisher.exec(t, "DELETE FROM listruns_runs WHERE id > 'run-000000000150'")
			o.forget(func(run storage.Run) bool { return run.ID.Opaque > "run-000000000150" })
			serve()
			if !c.mayRefuse {
				subscriber.migrate(t) // as a deployment there does
			}
			o.add(t, primary, 300)
			o.check(t, primary)
			serve()

			subscriber.exec(t, "DROP SUBSCRIPTION runs")
			o.requireRightOrRefused(t, subscriber)
		})
	}
}
