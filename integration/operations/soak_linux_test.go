package operations_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

const (
	soakWriters = 4
	soakPeriods = 10
	maxLog      = 64 << 20 // SQLite aims for 16 MiB, and a busy machine overshoots that
	maxPending  = 10_000   // changes that a summary has to add to its sums
)

// A soak is a host that writes only in its own transactions, on a small pool, while it
// prunes and while pages are open. It holds about as many runs all the time.
type soak struct {
	site
	engine *runlist.Engine
	kept   int // how many of the newest runs are not pruned

	mu        sync.Mutex
	oracle    *oracle
	pruned    time.Time // the runs that were over by then
	summaries []time.Duration
	cpu       []time.Duration // of the summaries, without a server's share
	slowest   time.Duration   // of the transactions
	peakLog   int64
}

// TestSoak takes ten minutes in its long form, and logs the figures of each.
func TestSoak(t *testing.T) {
	t.Parallel()
	period := time.Duration(dbtest.Size(200, 60_000)) * time.Millisecond
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := newDatabase[kind](t)
			s := newSoak(t, d)
			stop := s.start(t, d)
			defer stop()
			for i := range soakPeriods {
				time.Sleep(period)
				pending := d.number(t, "SELECT count(*) FROM listruns_changes")
				assert.Less(t, pending, maxPending)
				t.Logf("period %2d: %s, %d pending", i+1, s.report(t), pending)
				if t.Failed() {
					return
				}
			}
			stop()
			s.prune(t.Context(), t)
			s.oracle.forget(func(run storage.Run) bool { return run.Status != filter.Running && run.CompletedAt.Before(s.pruned) })
			s.oracle.checkRuns(t, s.runs)
		})
	}
}

func newSoak(t *testing.T, d database) *soak {
	d.migrate(t)
	d.exec(t, "CREATE TABLE jobs (run_id text PRIMARY KEY)")
	s := &soak{site: d.open(t), oracle: newOracle(), kept: dbtest.Size(3000, 20_000)}
	s.db.SetMaxOpenConns(soakWriters + 2)
	s.engine = apitest.Engine(t, s.runs, runlist.Config{})
	for s.oracle.next < s.kept {
		s.oracle.add(t, s.site, 1000)
	}
	return s
}

func (s *soak) start(t *testing.T, d database) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	every := func(interval time.Duration, step func(context.Context, *testing.T)) {
		running.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				next := time.Now().Add(interval)
				step(t.Context(), t)
				time.Sleep(time.Until(next))
			}
		})
	}
	for range soakWriters {
		every(100*time.Millisecond, s.record)
	}
	every(time.Second, s.prune)
	every(250*time.Millisecond, s.openPage)
	if d.isPostgres() {
		every(time.Second, s.search)
	} else {
		// Only readers that overlap without pause can keep SQLite from reusing its log.
		every(0, s.search)
		every(0, s.search)
		every(100*time.Millisecond, func(context.Context, *testing.T) { s.measureLog(d.dsn + "-wal") })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// record starts a run in one transaction, and finishes it in another.
func (s *soak) record(ctx context.Context, t *testing.T) {
	s.mu.Lock()
	i := s.oracle.next
	s.oracle.next++
	s.oracle.expect(finished(i, sampleTenants))
	s.mu.Unlock()

	run := started(i, sampleTenants)
	for _, statement := range []string{"INSERT INTO jobs VALUES ($1)", "DELETE FROM jobs WHERE run_id = $1"} {
		start := time.Now()
		assert.NoError(t, s.transact(ctx, statement, run))
		s.mu.Lock()
		s.slowest = max(s.slowest, time.Since(start))
		s.mu.Unlock()
		finish(&run)
	}
}

func (s *soak) transact(ctx context.Context, statement string, run storage.Run) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after the commit
	if _, err := tx.ExecContext(ctx, statement, run.ID.Opaque); err != nil {
		return err
	}
	if err := s.runs.In(tx).Put(ctx, run); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *soak) prune(ctx context.Context, t *testing.T) {
	s.mu.Lock()
	// The odd second is that of no run's finish.
	before := started(s.oracle.next-s.kept, sampleTenants).CreatedAt.Add(time.Second)
	s.pruned = before
	s.mu.Unlock()
	for n := range sampleTenants {
		_, err := s.runs.Prune(ctx, tenantName(n), before)
		assert.NoError(t, err)
	}
}

// openPage asks what the runs page does when it refreshes.
func (s *soak) openPage(ctx context.Context, t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, startCPU := time.Now(), threadCPU()
	_, err := s.engine.Summarize(ctx, runlist.SummaryRequest{Tenant: tenantName(0), By: []string{"status", "workflow"}})
	assert.NoError(t, err)
	took, cpu := time.Since(start), threadCPU()-startCPU
	s.mu.Lock()
	s.summaries = append(s.summaries, took)
	s.cpu = append(s.cpu, cpu)
	s.mu.Unlock()
	_, err = s.engine.List(ctx, runlist.Request{Tenant: tenantName(0)})
	assert.NoError(t, err)
}

// search counts what no sum holds.
func (s *soak) search(ctx context.Context, t *testing.T) {
	request := runlist.SummaryRequest{Tenant: tenantName(0), Terms: filter.Terms{filter.Text("no answer")}, By: []string{"label:branch"}}
	_, err := s.engine.Summarize(ctx, request)
	assert.NoError(t, err)
}

func (s *soak) measureLog(path string) {
	if info, err := os.Stat(path); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.peakLog = max(s.peakLog, info.Size())
	}
}

// report returns the figures since the last call.
func (s *soak) report(t *testing.T) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := fmt.Sprintf("%d runs written, median summary %v (CPU %v), slowest transaction %v, SQLite's log %d MiB",
		s.oracle.next-s.kept, median(s.summaries), median(s.cpu), s.slowest.Round(time.Millisecond), s.peakLog>>20)
	assert.Less(t, s.peakLog, int64(maxLog))
	s.summaries, s.cpu, s.slowest, s.peakLog = nil, nil, 0, 0
	return text
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)/2].Round(10 * time.Microsecond)
}

func threadCPU() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // Linux always has this clock
	return time.Duration(used.Nano())
}
