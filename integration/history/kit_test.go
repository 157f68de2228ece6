package history_test

import (
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
)

func (w *world) runKit(t *testing.T, store storage.History) {
	storagetest.RunHistory(t, func(testing.TB) storagetest.HistoryHarness {
		return storagetest.HistoryHarness{
			Store: store, Insert: w.admin.Put, SetAuthority: w.setAuthority, Audits: w.admin.Audits, Replays: !w.isPostgres(),
		}
	})
}

func TestKit(t *testing.T) {
	eachWorld(t, dbtest.AllBackends(), func(t *testing.T, w *world) { w.runKit(t, w.store) })
}

func TestKitInEachQueryMode(t *testing.T) {
	w := postgresWorld(t)
	for _, mode := range []string{"cache_describe", "describe_exec", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			db := dbtest.Open(t, w.Driver, w.runtimeDSN+"&default_query_exec_mode="+mode)
			w.runKit(t, w.open(t, db, readAuthority))
		})
	}
}
