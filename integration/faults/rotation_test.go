package faults_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// Replicas are three hosts, among which a load changes with every page.
type replicas struct {
	*load
	servers []*hosttest.Server
}

func startReplicas(t *testing.T, store hosttest.Store, key string) *replicas {
	s, r := newSite(t, store), new(replicas)
	for range 3 {
		r.servers = append(r.servers, s.Serve(t, "RUNLIST_CURSOR_KEYS="+key))
	}
	r.load = startLoad(t, s, r.servers[0])
	r.route(r.servers...)
	return r
}

// roll replaces the replicas one by one with those that have a new ring.
func (r *replicas) roll(ring ...string) {
	for i, old := range slices.Clone(r.servers) {
		r.servers[i] = r.site.Serve(r.t, "RUNLIST_CURSOR_KEYS="+strings.Join(ring, ","))
		r.route(r.servers...)
		r.await(http.StatusOK, 9, clients...)
		r.http.CloseIdleConnections() // a draining host waits for those never used
		require.Zero(r.t, old.Stop(syscall.SIGTERM))
	}
}

// The steps are those of docs/operations.md.
func TestKeyRotation(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		old := cursor.GenerateKey()
		r := startReplicas(t, store, old)
		for range dbtest.Size(1, 3) {
			fresh := cursor.GenerateKey()
			paused := plain + "&cursor=" + r.servers[0].Get(t, plain, r.site.token).JSON(t)["nextCursor"].(string)
			r.roll(old, fresh)
			r.roll(fresh, old)
			assert.Equal(t, http.StatusOK, r.servers[1].Get(t, paused, r.site.token).Status)
			r.roll(fresh)
			assert.Equal(t, http.StatusBadRequest, r.servers[1].Get(t, paused, r.site.token).Status)
			old = fresh
		}
		r.verify()
	})
}

func TestKeyRotationWithoutItsFirstStepBreaksWalks(t *testing.T) {
	t.Parallel()
	old := cursor.GenerateKey()
	r := startReplicas(t, hosttest.SQLite(t), old)
	r.roll(cursor.GenerateKey(), old)
	assert.Contains(t, strings.Join(r.finish(), "\n"), "cursor is not valid")
}
