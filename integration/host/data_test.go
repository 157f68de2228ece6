package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

// line returns acme's run i as export writes it. It was created on day i.
func line(i int) string {
	return fmt.Sprintf(`{"runId":"acme/run-%012d","workflowId":"w%d","status":%q,"owner":{"tenant":"acme","subject":`+
		`{"tenant":"acme","issuer":"i","subjectId":"s","lane":"oidc","kind":"user"}},"eventLogSchemaVersion":3,"inputs":{"é😀":1.50},"createdAt":%q}`+"\n",
		i, i%2, []string{"failed", "running", "completed"}[i%3], time.Date(2026, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.RFC3339))
}

// lines returns the runs from to to-1, newest first.
func lines(from, to int) string {
	var all []string
	for i := from; i < to; i++ {
		all = append(all, line(i))
	}
	slices.Reverse(all)
	return strings.Join(all, "")
}

func export(t *testing.T, store hosttest.Store, flags ...string) string {
	return store.Must(t, "export", append(flags, "--tenant", "acme")...)
}

func TestImportExportPrune(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		file := filepath.Join(t.TempDir(), "runs.jsonl")
		require.NoError(t, os.WriteFile(file, []byte(lines(0, 4100)), 0o600))
		for range 2 {
			assert.Equal(t, "imported 4100 runs\n", store.Must(t, "import", file))
		}
		assert.True(t, lines(0, 4100) == export(t, store))
		assert.Equal(t, line(3)+line(5)+line(9), export(t, store,
			"--workflow", "w1", "--status", "FAILED", "--status", "completed", "--since", "2026-01-03", "--until", "2026-01-12T00:00:00Z", "--order", "oldest"))

		assert.Equal(t, "deleted 4098 runs\n", store.Must(t, "prune", "--tenant", "acme", "--before", "2037-03-22T02:00:00+02:00", "--unfinished"))
		updated := strings.Replace(line(4099), "w1", "renamed", 1)
		store.Import(t, line(4099)+updated)
		assert.Equal(t, updated+line(4098), export(t, store))
	})
}

func TestImportDropsTheFinishTimeOfAnUnfinishedRun(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	finished := strings.NewReplacer(`"inputs"`, `"completedAt":"2026-02-01T00:00:00Z","inputs"`)
	store.Import(t, finished.Replace(line(0)+line(1)))
	assert.Equal(t, line(1), export(t, store, "--status", "running"))
	assert.Equal(t, 1, strings.Count(export(t, store, "--sort", "finished"), "\n"))
}

func TestImportReadsFilesAsTheyAreSaved(t *testing.T) {
	clean := lines(0, 3)
	utf16 := func(order unicode.Endianness) string {
		s, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return s
	}
	for name, text := range map[string]string{
		"CRLF and BOM":     "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"blank lines":      "\n \t\n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		"joined files":     "\uFEFF" + line(0) + "\uFEFF" + lines(1, 3),
		"spaces":           strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(clean),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"nulls":            strings.NewReplacer(`"inputs"`, `"error":null,"labels":{"env":null},"inputs"`, `"subject":`, `"workspace":null,"subject":`).Replace(clean),
		"capitals":         strings.NewReplacer("failed", "FAILED", "running", "Running").Replace(clean),
		"other times":      strings.ReplaceAll(clean, "T00:00:00Z", " 02:00:00.000+02"),
	} {
		t.Run(name, func(t *testing.T) {
			store := hosttest.SQLite(t)
			store.Must(t, "migrate")
			store.Import(t, text)
			assert.Equal(t, clean, export(t, store))
		})
	}
}

func TestImportTakesALabelAsOneValue(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	store.Import(t, strings.NewReplacer("failed", "CANCELED",
		`"inputs":{`, `"labels":{"env":"production","try":2},"completedAt":"2026-02-01T00:00:00Z","inputs":{"kept":null,`).Replace(line(0)))
	exported := export(t, store, "--label", "env:production", "--label", "try:2", "--status", "cancelled", "--sort", "finished")
	assert.Contains(t, exported, `{"kept":null,`)
}

func TestAnInvalidLineChangesNothing(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, line(0))
		good := "\r\n" + lines(1, 4201) // more than one batch
		change := func(i int, old, replacement string) string { return strings.Replace(line(i), old, replacement, 1) }
		for bad, want := range map[string]string{
			line(5000)[:100]:                  "not JSON: it ends early",
			"[" + line(5000):                  "not an array",
			change(5000, "run-", "r\xe9n-"):   "runId",
			change(5000, "completed", "done"): `status: "done" is not one of`,
			change(5000, "1.50", "NaN"):       "NaN at byte",
			change(5000, "1.50", "-Infinity"): "Infinity at byte",
			change(5000, `"inputs"`, `"error":null,"status":"failed","inputs"`): "status",
			change(5000, "inputs", "input"):                                     `unknown member "input"`,
			change(5000, ":00Z", ":00"):                                         "it has no time zone",
			change(5000, `{"tenant":"a`, `{"tenant":"b`):                        `owner: tenant: "bcme" is not the run's tenant`,
			change(0, "T00", "T01"):                                             "createdAt is 2026-01-01T00:00:00Z, not 2026-01-01T01:00:00Z",
			change(4200, "T00", "T01"):                                          "has another createdAt than on line 2",
			change(5000, "1.50", `"`+strings.Repeat("x", 8<<20)+`"`):            "over the limit of 8 MiB",
			strings.Repeat("x", 40<<20):                                         "longer than 16 MiB",
		} {
			r := store.Try(t, strings.NewReader(good+bad), "import", "-")
			assert.Equal(t, []any{1, ""}, []any{r.Exit, r.Stdout})
			assert.Contains(t, r.Stderr, "line 4202: ")
			assert.Contains(t, r.Stderr, want)
			assert.Less(t, len(r.Stderr), 500)
		}
		assert.Equal(t, line(0), export(t, store))
	})
}

func TestCommandsRefuseAStoreThatNeedsMigration(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		for _, args := range [][]string{
			{"serve", "--addr", "127.0.0.1:0"}, {"import", "-"}, {"export", "--tenant", "t"},
			{"prune", "--tenant", "t", "--before", "2026-01-01"}, {"key", "--tenant", "t"}, {"revoke", "id"},
		} {
			r := store.Try(t, nil, args[0], args[1:]...)
			assert.Equal(t, 1, r.Exit)
			assert.Contains(t, r.Stderr, `run "host migrate"`)
		}
		assert.NoFileExists(t, strings.TrimPrefix(string(store), "sqlite:"))
	})
}

func TestAnySQLitePathIsAPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my runs?mode=memory&x=#1 %41+.db")
	store := hosttest.Store("sqlite:" + path)
	store.Must(t, "migrate")
	store.Import(t, line(0))
	assert.Equal(t, line(0), export(t, store))
	assert.FileExists(t, path)
}

func TestUsage(t *testing.T) {
	for args, want := range map[string]string{
		"launch":                                  `unknown command "launch"`,
		"export --store sqlite:x":                 "--tenant is required",
		"export --store sqlite:x --tenant a/b":    "malformed id",
		"prune --store sqlite:x --before someday": "is not a time like",
		"migrate --store sqlite://runs.db":        "plain path of a file",
		"export --store sqlite:x --tenant a --since 2026-01-02 --until 2026-01-02": "until is exclusive",
		"import --store sqlite:x":             "takes 1 argument",
		"migrate --store mysql://u:hunter2@h": "sqlite:PATH or a postgres:// URL",
	} {
		r := hosttest.Run(t, hosttest.Command(t, strings.Fields(args)...))
		assert.Equal(t, 64, r.Exit)
		assert.Contains(t, r.Stderr, want)
		assert.NotContains(t, r.Stderr, "hunter2")
	}
	assert.Contains(t, hosttest.Run(t, hosttest.Command(t, "export", "--help")).Stdout, "-since")
}
