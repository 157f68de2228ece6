package operations_test

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// BenchmarkUpgrade has the reference host upgrade what each earlier release wrote, at
// two sizes. The larger should take at most 15 times as long. Run it with -benchtime 1x.
func BenchmarkUpgrade(b *testing.B) {
	for _, r := range releases {
		b.Run(r.commit, func(b *testing.B) {
			r.build(b)
			for _, kind := range []string{"sqlite", "postgres"} {
				for _, runs := range []int{100_000, 1_000_000} {
					b.Run(fmt.Sprint(kind, "/", runs), func(b *testing.B) {
						benchmarkUpgrade(b, churned{release: &r, postgres: kind == "postgres", runs: runs})
					})
				}
			}
		})
	}
}

func benchmarkUpgrade(b *testing.B, c churned) {
	for range b.N {
		b.StopTimer()
		d, dir := c.start(b)
		migrate := d.host().Command(b, "migrate")
		var log strings.Builder
		migrate.Stderr = &log
		probe := dbtest.Open(b, d.driver, d.dsn)
		before, serverCPU := diskUse(dir, 0), postgresCPU(dir)

		b.StartTimer()
		require.NoError(b, migrate.Start())
		peak := before
		var locked time.Duration
		stop := repeat(
			func() { peak = peak.max(diskUse(dir, migrate.Process.Pid)) },
			func() { locked = max(locked, waitForWriteLock(b, d, probe)) },
		)
		err := migrate.Wait()
		b.StopTimer()
		stop()
		require.NoError(b, err, log.String())
		require.NoError(b, probe.Close())

		time.Sleep(time.Second) // for the server's processes to end, and be accounted for
		cpu := migrate.ProcessState.UserTime() + migrate.ProcessState.SystemTime() + postgresCPU(dir) - serverCPU
		const mib = 1 << 20
		b.ReportMetric(cpu.Seconds(), "cpu-s")
		b.ReportMetric(locked.Seconds(), "locked-s")
		b.ReportMetric(float64(before.data)/mib, "before-MiB")
		b.ReportMetric(float64(peak.data)/mib, "peak-MiB")
		b.ReportMetric(float64(diskUse(dir, 0).data)/mib, "after-MiB")
		if c.postgres {
			b.ReportMetric(float64(peak.wal)/mib, "pg_wal-MiB")
		}
		c.check(b, d)
	}
}

// start returns a database on a copy of the store's files, and the directory of those.
func (c churned) start(t testing.TB) (database, string) {
	files := c.files(t)
	if !c.postgres {
		d := newSQLite(t)
		must(t, exec.CommandContext(t.Context(), "cp", "-a", files+"/.", filepath.Dir(d.dsn)))
		d.dsn = filepath.Join(filepath.Dir(d.dsn), "host.db")
		must(t, exec.CommandContext(t.Context(), "sync", d.dsn))
		return d, filepath.Dir(d.dsn)
	}
	p, err := server.NewPostgres()
	dbtest.Need(t, err)
	t.Cleanup(p.Close)
	dir := filepath.Join(p.Dir, "data")
	must(t, exec.CommandContext(t.Context(), "cp", "-a", files, dir))
	require.NoError(t, p.Start("autovacuum=off"))
	return postgresAt(p.DSN()), dir
}

// check holds the upgraded store's largest tenant, and two small ones, against what was written.
func (c churned) check(t testing.TB, d database) {
	o := newOracle()
	for run := range c.every(1, 0, finished) {
		owner := run.ID.Tenant
		if strings.HasSuffix(run.ID.Opaque, "00") || owner != tenantName(0) && owner != tenantName(1) && owner != tenantName(c.tenants()-1) {
			continue
		}
		if !c.release.hasLabels {
			run.Labels = nil
		}
		o.expect(run)
	}
	store := d.open(t).runs
	o.checkRuns(t, store)
	require.Equal(t, c.runs, countAll(t, store, c.tenants()))
}

func countAll(t testing.TB, store storage.Storage, tenants int) (total int) {
	engine := apitest.Engine(t, store, runlist.Config{Budget: time.Minute})
	for n := range tenants {
		summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: tenantName(n)})
		require.NoError(t, err)
		total += summary.Total
	}
	return total
}

// repeat calls each function again and again, on a goroutine of its own, until it is stopped.
func repeat(funcs ...func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, f := range funcs {
		running.Go(func() {
			for ctx.Err() == nil {
				f()
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// waitForWriteLock returns how long a writer of runs has to wait.
func waitForWriteLock(t testing.TB, d database, db *sql.DB) time.Duration {
	statement := "PRAGMA busy_timeout = 3600000; BEGIN IMMEDIATE; ROLLBACK"
	if d.isPostgres() {
		statement = "BEGIN; LOCK listruns_runs IN ROW EXCLUSIVE MODE; ROLLBACK"
	}
	start := time.Now()
	if _, err := db.ExecContext(t.Context(), statement); err != nil {
		t.Error(err)
	}
	return time.Since(start)
}

// A usage is bytes on disk. PostgreSQL's WAL is apart, since its settings bound it.
type usage struct{ data, wal int64 }

func (u usage) max(other usage) usage { return usage{max(u.data, other.data), max(u.wal, other.wal)} }

// diskUse adds up the files in dir, and those that a process has open but has deleted,
// as SQLite does with its temporary files. Files come and go meanwhile.
func diskUse(dir string, pid int) (u usage) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && strings.Contains(path, "/pg_wal/") {
			u.wal += info.Size()
		} else if err == nil {
			u.data += info.Size()
		}
		return nil
	})
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, fd := range open {
		target, _ := os.Readlink(fd)
		if info, err := os.Stat(fd); err == nil && strings.HasSuffix(target, " (deleted)") {
			u.data += info.Size()
		}
	}
	return u
}

// postgresCPU returns the time that the ended processes of the cluster in dir have
// used, or 0 if there is no cluster.
func postgresCPU(dir string) (used time.Duration) {
	lock, err := os.ReadFile(filepath.Join(dir, "postmaster.pid"))
	if err != nil {
		return 0
	}
	pid, _, _ := strings.Cut(string(lock), "\n")
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return 0
	}
	const cutime, cstime, tick = 15, 16, 10 * time.Millisecond // see proc_pid_stat(5)
	for _, field := range strings.Fields(string(stat))[cutime : cstime+1] {
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * tick
	}
	return used
}
