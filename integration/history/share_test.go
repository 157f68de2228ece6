package history_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A hook is what a caller does inside its transaction. It travels in the
// caller's context, so one that reached another's callback would fail the tests.
type hook func(ctx context.Context, tx sqlstore.HistoryTx, a *storage.Authority) error

type hookKey struct{}

func hookedAuthority(ctx context.Context, tx sqlstore.HistoryTx, f storage.Fence) (storage.Authority, error) {
	a, err := readAuthority(ctx, tx, f)
	if h, _ := ctx.Value(hookKey{}).(hook); h != nil && err == nil {
		err = h(ctx, tx, &a)
	}
	return a, err
}

// A pending is a call of List that may not have returned yet.
type pending struct {
	done   chan struct{}
	cancel func()
	page   history.Page
	err    error
}

func start(t *testing.T, engine *history.Engine, req history.Request, h hook) *pending {
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), hookKey{}, h))
	p := &pending{done: make(chan struct{}), cancel: cancel}
	if req.Target == (storage.Target{}) {
		req.Target = daily
	}
	go func() {
		defer close(p.done)
		p.page, p.err = engine.List(ctx, alice, req)
	}()
	return p
}

// gate returns a hook that waits until open is called. Reaching it closes entered.
func gate() (h hook, entered chan struct{}, open func()) {
	entered, opened := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	return func(context.Context, sqlstore.HistoryTx, *storage.Authority) error {
		enter()
		<-opened
		return nil
	}, entered, sync.OnceFunc(func() { close(opened) })
}

// awaitQueue returns once n goroutines are waiting for a transaction to share.
func awaitQueue(t *testing.T, n int) {
	stacks := make([]byte, 1<<20)
	require.Eventually(t, func() bool {
		const waiting = "[select]:\ngithub.com/listruns/listruns/storage/sqlstore/internal/conn.(*DB).share("
		return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(waiting)) == n
	}, 30*time.Second, time.Millisecond)
}

// A mishap is a way for one caller to go wrong.
type mishap struct {
	name    string
	request history.Request
	hook    func(cancel func()) hook
	code    string // of its error; empty if it is served all the same
}

const usedEventID = "00000000-0000-4000-8000-000000000000"

var damaged = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "damaged"}

func doing(f func(ctx context.Context, tx sqlstore.HistoryTx, a *storage.Authority, cancel func()) error) func(func()) hook {
	return func(cancel func()) hook {
		return func(ctx context.Context, tx sqlstore.HistoryTx, a *storage.Authority) error {
			return f(ctx, tx, a, cancel)
		}
	}
}

func mishaps() []mishap {
	const unavailable = "workflow_run_list_unavailable"
	type tx = sqlstore.HistoryTx
	interrupt := func(ctx context.Context, tx tx, cancel func()) error {
		defer time.AfterFunc(5*time.Millisecond, cancel).Stop()
		_, err := tx.ExecContext(ctx, `UPDATE projects SET active = (
			WITH RECURSIVE forever(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM forever) SELECT min(n) FROM forever)`)
		return err
	}
	return []mishap{
		{name: "invalid row", request: history.Request{Target: damaged}, code: unavailable},
		{name: "audit conflict", request: history.Request{EventID: usedEventID}, code: unavailable},
		{name: "failing write or commit", request: history.Request{RequestID: "doomed"}, code: unavailable},
		{name: "fence", code: "authorization_fence_changed", hook: doing(func(_ context.Context, _ tx, a *storage.Authority, _ func()) error {
			a.IdentityActive = false
			return nil
		})},
		{name: "error after a write", code: unavailable, hook: doing(func(ctx context.Context, tx tx, _ *storage.Authority, _ func()) error {
			_, err := tx.ExecContext(ctx, "DELETE FROM identities")
			return errors.Join(err, errors.New("mishap"))
		})},
		{name: "panic with open rows", code: unavailable, hook: doing(func(ctx context.Context, tx tx, _ *storage.Authority, _ func()) error {
			tx.QueryRowContext(context.WithoutCancel(ctx), "SELECT id FROM projects")
			panic("mishap")
		})},
		{name: "rows left open", hook: doing(func(ctx context.Context, tx tx, _ *storage.Authority, _ func()) error {
			rows, err := tx.QueryContext(ctx, "SELECT id FROM projects")
			if err == nil && !rows.Next() {
				err = errors.Join(rows.Err(), errors.New("no project"))
			}
			return err
		})},
		{name: "cancellation", code: unavailable, hook: doing(func(_ context.Context, _ tx, _ *storage.Authority, cancel func()) error {
			cancel()
			return nil
		})},
		{name: "interrupted write", code: unavailable, hook: doing(func(ctx context.Context, tx tx, _ *storage.Authority, cancel func()) error {
			return interrupt(ctx, tx, cancel)
		})},
		{name: "overlooked interruption", code: unavailable, hook: doing(func(ctx context.Context, tx tx, _ *storage.Authority, cancel func()) error {
			_ = interrupt(ctx, tx, cancel)
			return nil
		})},
	}
}

// start calls List as one who has the mishap, after first, if that is not nil.
func (m *mishap) start(t *testing.T, engine *history.Engine, name string, first hook) *pending {
	req := m.request
	if req.RequestID == "" {
		req.RequestID = name
	}
	var p *pending
	ready := make(chan struct{})
	defer close(ready)
	p = start(t, engine, req, func(ctx context.Context, tx sqlstore.HistoryTx, a *storage.Authority) error {
		if <-ready; first != nil {
			_ = first(ctx, tx, a) // a gate returns nil
		}
		if m.hook == nil {
			return nil
		}
		return m.hook(p.cancel)(ctx, tx, a)
	})
	return p
}

// expect waits for a caller, and reports whether it was to be served.
func (m *mishap) expect(t *testing.T, p *pending) bool {
	<-p.done
	if m.code == "" {
		assert.NoError(t, p.err, m.name)
		assert.Len(t, p.page.Runs, 5, m.name)
	} else if failure, ok := errors.AsType[*history.Error](p.err); assert.True(t, ok, "%s: %v", m.name, p.err) {
		assert.Equal(t, m.code, failure.Code, m.name)
	}
	return m.code == ""
}

// prepareMishaps returns an engine on which each of them can happen.
func (w *world) prepareMishaps(t *testing.T, atCommit bool) *history.Engine {
	w.admit(t, 5)
	require.NoError(t, w.admin.Put(t.Context(), admissions(damaged, 3)...))
	dbtest.Exec(t, w.owner, "UPDATE listruns_admissions SET version = 0 WHERE run_id = '"+runID(damaged, 0)+"'")
	w.sabotage(t, atCommit)
	engine := newEngine(t, w.open(t, w.runtime, hookedAuthority))
	_, err := engine.List(t.Context(), alice, history.Request{Target: daily, RequestID: "first", EventID: usedEventID})
	require.NoError(t, err)
	return engine
}

func TestWaitingCallersShareATransaction(t *testing.T) {
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		engine := newEngine(t, w.open(t, w.runtime, hookedAuthority))
		hold, entered, open := gate()
		defer open()
		calls := []*pending{start(t, engine, history.Request{}, hold)}
		<-entered
		const followers = 70
		committed := make([]int, followers)
		for i := range followers {
			calls = append(calls, start(t, engine, history.Request{}, func(ctx context.Context, _ sqlstore.HistoryTx, _ *storage.Authority) error {
				return w.owner.QueryRowContext(ctx, "SELECT count(*) FROM listruns_audit").Scan(&committed[i])
			}))
		}
		awaitQueue(t, followers)
		open()
		for _, p := range calls {
			<-p.done
			assert.NoError(t, p.err)
		}
		seen := map[int]int{}
		for _, n := range committed {
			seen[n]++
		}
		assert.Equal(t, map[int]int{0: 63, 64: 7}, seen, "how many callers saw how many committed records")
	})
}

func TestOneCallersMishapSparesTheOthers(t *testing.T) {
	eachSabotage(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world, atCommit bool) {
		engine := w.prepareMishaps(t, atCommit)
		served := []string{"first"}
		for i, m := range mishaps() {
			// The mishap is the leader's, a middle caller's or the last one's.
			for _, place := range []int{0, 2, 3} {
				hold, entered, open := gate()
				defer open()
				callers := []mishap{{}, {}, {}, {}}
				callers[place] = m
				var calls []*pending
				name := func(n int) string { return fmt.Sprint("call-", i, "-", place, "-", n) }
				for n := range callers {
					calls = append(calls, callers[n].start(t, engine, name(n), hold))
					<-entered
					awaitQueue(t, n)
				}
				open()
				for n := range callers {
					if callers[n].expect(t, calls[n]) {
						served = append(served, name(n))
					}
				}
			}
		}
		assertSameSet(t, served, w.recorded(t, storage.Allowed))
		assert.Zero(t, w.runtime.Stats().InUse)
	})
}

func TestMishapsAtRandom(t *testing.T) {
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		engine := w.prepareMishaps(t, true)
		kinds := append(mishaps(), make([]mishap, 30)...)
		var mu sync.Mutex
		served := []string{"first"}
		var wg sync.WaitGroup
		for caller := range 16 {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(caller)))
				for n := range dbtest.Size(15, 500) {
					m, name := kinds[random.IntN(len(kinds))], fmt.Sprint("call-", caller, "-", n)
					if m.expect(t, m.start(t, engine, name, nil)) {
						mu.Lock()
						served = append(served, name)
						mu.Unlock()
					}
				}
			})
		}
		wg.Wait()
		assertSameSet(t, served, w.recorded(t, storage.Allowed))
	})
}

func TestCallersLeaveASharedTransaction(t *testing.T) {
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		w.admit(t, 5)
		engine := newEngine(t, w.open(t, w.runtime, hookedAuthority))
		lead, leading, openLead := gate()
		hold, holding, openHold := gate()
		defer openLead()
		defer openHold()
		leader := start(t, engine, history.Request{RequestID: "leader"}, lead)
		<-leading
		var calls []*pending
		for n, h := range []hook{
			nil,
			hold,
			func(context.Context, sqlstore.HistoryTx, *storage.Authority) error {
				panic("called after its caller left")
			},
		} {
			calls = append(calls, start(t, engine, history.Request{RequestID: fmt.Sprint("call-", n)}, h))
			awaitQueue(t, n+1)
		}
		hadItsTurn, holder, queued := calls[0], calls[1], calls[2]
		openLead()
		<-holding

		// Neither waits for the transaction that the holder keeps open.
		for _, p := range []*pending{hadItsTurn, queued} {
			p.cancel()
			<-p.done
			assert.ErrorIs(t, p.err, context.Canceled)
		}
		// The leader's leaving does not take the holder's commit away.
		leader.cancel()
		openHold()
		<-leader.done
		assert.ErrorIs(t, leader.err, context.Canceled)
		new(mishap).expect(t, holder)
		assert.Equal(t, []string{"leader", "call-0", "call-1"}, w.recorded(t, storage.Allowed))
	})
}

// Deadlines strike at every step: in the queue, in BEGIN, in a statement and in
// the commit.
func TestImpatientCallersSpareTheOthers(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		w.admit(t, 40)
		db, patience := w.runtime, 10*time.Millisecond
		if !w.isPostgres() {
			db, patience = w.pool(t, "file:"+w.dsn+"?_txlock=immediate", 1), 2*time.Millisecond
		}
		engine := newEngine(t, w.open(t, db, readAuthority))
		var mu sync.Mutex
		var served []string
		var wg sync.WaitGroup
		for caller := range 6 {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(2, uint64(caller)))
				for n := range dbtest.Size(40, 2000) {
					timeout, name := time.Minute, fmt.Sprint("call-", caller, "-", n)
					if random.IntN(3) > 0 {
						timeout = time.Duration(random.Int64N(int64(patience)))
					}
					ctx, cancel := context.WithTimeout(t.Context(), timeout)
					page, err := engine.List(ctx, alice, history.Request{Target: daily, RequestID: name})
					cancel()
					if (err == nil || timeout == time.Minute) && assert.NoError(t, err) && assert.Len(t, page.Runs, 32) {
						mu.Lock()
						served = append(served, name)
						mu.Unlock()
					}
				}
			})
		}
		wg.Wait()
		records := map[string]int{}
		for _, name := range w.recorded(t, storage.Allowed) {
			records[name]++
		}
		for _, name := range served {
			assert.Equal(t, 1, records[name], name)
		}
		assert.Eventually(t, func() bool { return db.Stats().InUse == 0 }, 30*time.Second, time.Millisecond)
	})
}
