package host_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// with returns run i with more members before its inputs, and labels at its end.
func with(i int, members, labels string) string {
	text := strings.Replace(line(i), `"inputs"`, members+`"inputs"`, 1)
	if labels != "" {
		text = strings.TrimSuffix(text, "}\n") + `,"labels":` + labels + "}\n"
	}
	return text
}

func mustImport(t *testing.T, store hosttest.Store, text string, flags ...string) string {
	t.Helper()
	r := store.Try(t, strings.NewReader(text), "import", append(flags, "-")...)
	require.Zero(t, r.Exit, r.Stderr)
	return r.Stdout
}

func TestExportTakesEveryFilter(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		runs := []string{
			with(0, `"completedAt":"2026-02-01T00:00:00Z","error":{"code":"c","message":"100% Сломано"},`, `{"env":["a,b:c","日本"]}`),
			with(1, `"tags":["nightly"],`, `{"env":["日本"]}`),
			with(2, `"completedAt":"2026-01-04T00:00:00Z",`, ""),
		}
		store.Must(t, "migrate")
		store.Import(t, strings.Join(runs, ""))
		for flags, numbers := range map[string][]int{
			"": {2, 1, 0}, "--label env:日本": {1, 0}, "--label env:a,b:c --label !env": {2, 0}, "--label env --label tag:nightly": {1},
			"--workflow w1 --workflowId w0,w9": {2, 1, 0}, "--workflowName w1": {1}, "--q сломано": {0}, "--q acme/run-000000000001": {1},
			"--sort finished": {0, 2}, "--finishedSince 2026-01-05": {0}, "--finishedUntil 2026-01-05": {2},
		} {
			want := ""
			for _, i := range numbers {
				want += runs[i]
			}
			assert.Equal(t, want, export(t, store, strings.Fields(flags)...), flags)
		}
	})
}

func TestPruneKeepsLiveWork(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		finishedLater := with(2, `"completedAt":"2026-03-01T00:00:00Z",`, "")
		store.Must(t, "migrate")
		store.Import(t, line(0)+line(1)+finishedLater+line(60))
		prune := []string{"--tenant", "acme", "--before", "2026-02-01"}
		assert.Equal(t, "deleted 1 run\n", store.Must(t, "prune", prune...))
		assert.Equal(t, line(60)+finishedLater+line(1), export(t, store))
		assert.Equal(t, "deleted 2 runs\n", store.Must(t, "prune", append(prune, "--unfinished")...))
		assert.Equal(t, line(60), export(t, store))
	})
}

func TestImportPassesOverStaleLines(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		late := func(i int) string {
			return strings.NewReplacer("failed", "pending", "completed", "running").Replace(line(i))
		}
		store.Must(t, "migrate")
		store.Import(t, line(0))
		assert.Equal(t, "imported 3 runs\npassed over 2 stale lines (the first is line 2): a later state is stored already\n",
			mustImport(t, store, line(1)+late(0)+late(2)+line(2)+late(2)))
		assert.Equal(t, lines(0, 3), export(t, store))

		// A stale line does not hide a fault beside it.
		r := store.Try(t, strings.NewReader(line(3)+late(0)+strings.Replace(line(1), "T00", "T01", 1)), "import", "-")
		assert.Regexp(t, "line 3: .*nothing was imported", r.Stderr)

		entry := func(version string) string {
			return `{"projectId":"acme","packageName":"p","workflowId":"w","runId":"r","status":"running","version":` + version +
				`,"eventSequence":0,"stepCount":1,"admittedAtMs":1}`
		}
		store.Import(t, entry("2"), "--history")
		assert.Contains(t, mustImport(t, store, entry("1"), "--history"), "imported 0 history entries\npassed over 1 stale line (line 1)")
	})
}

func TestImportRepairsBrokenText(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	failure := func(message string) string { return with(0, `"error":{"code":"c","message":"`+message+`"},`, "") }
	assert.Contains(t, mustImport(t, store, failure("no such city: Zürich"[:16])), "repaired 1 broken line (line 1): text that is not UTF-8")
	assert.Equal(t, failure("no such city: Z\uFFFD"), export(t, store))
}

func TestADamagedRowCostsThatRowAlone(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, lines(0, 3))
		dbtest.Exec(t, store.Connect(t), "UPDATE listruns_runs SET run = substr(run, 1, 40) WHERE id = 'run-000000000001'")

		r := store.Try(t, nil, "export", "--tenant", "acme")
		require.Zero(t, r.Exit, r.Stderr)
		assert.Contains(t, r.Stderr, "1 written with only their keys")
		exported := strings.SplitAfter(r.Stdout, "\n")
		assert.Equal(t, []string{line(2), line(0)}, []string{exported[0], exported[2]})
		assert.Regexp(t, `"runId":"acme/run-000000000001".*"damaged":true`, exported[1])
		assert.Contains(t, store.Try(t, nil, "repair").Stderr, "damage keeps 1 run from being read")

		store.Import(t, line(1))
		assert.Contains(t, mustImport(t, store, r.Stdout), "imported 2 runs\npassed over 1 damaged line (line 2)")
		assert.Equal(t, lines(0, 3), export(t, store))
	})
}

func TestRepairWhileServing(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, lines(0, 3000))
		host, token := store.Serve(t), store.Key(t, "acme")
		assert.Equal(t, "repaired 0 runs, 0 labels and the counts of 0 tenants\n", store.Must(t, "repair"))
		dbtest.Exec(t, store.Connect(t), "UPDATE listruns_counts SET workflows = statuses WHERE tenant = 'acme'",
			"DELETE FROM listruns_labels WHERE run_id < (SELECT max(id) FROM listruns_runs)")
		assert.Regexp(t, "2999 labels and the counts of 1 tenant\n", store.Must(t, "repair"))
		assert.JSONEq(t, `{"total":1000,"exact":true}`, string(host.Get(t, "/host/example/runs/summary?status=failed", token).Body))
		assert.Len(t, host.Get(t, "/host/example/runs?label=subject:s", token).JSON(t)["runs"], 50)
	})
}
