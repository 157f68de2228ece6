package operations_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
)

// The reference host is upgraded with a little more free space each time. Until this release
// opens the store, all that the earlier one looks at must be as that left it. The long form
// builds the earlier release, and has it read the store.
func TestUpgradeOnAFullDisk(t *testing.T) {
	t.Parallel()
	long := os.Getenv("LISTRUNS_LONG") != ""
	earlier := slices.Clone(releases)
	if long {
		for i := range earlier {
			earlier[i].build(t)
		}
	}
	for kind, c := range map[string]struct {
		on         func(*testing.T, dbtest.Disk) database
		dump, full string
	}{
		"sqlite":   {sqliteOn, `sqlite3 "$DB" '.dump listruns% host_settings'`, "disk is full|disk I/O error"},
		"postgres": {postgresOn, `pg_dump -T host_sessions "$DB" | grep -v 'restrict ' | sort`, "SQLSTATE 53100"},
	} {
		for i, format := range formats {
			t.Run(kind+"/"+format, func(t *testing.T) {
				disk := dbtest.NewDisk(t)
				d := c.on(t, disk)
				o := load(t, d, format)
				before := d.shell(t, "", c.dump, "DB="+d.dsn)
				failures := 0
				for spare := int64(0); ; spare += 8<<10 + spare/int64(dbtest.Size(1, 50)) {
					free := disk.Fill(t, spare)
					migration := d.host().Try(t, nil, "migrate")
					free()
					if migration.Exit == 0 {
						break
					}
					failures++
					require.Regexp(t, c.full, migration.Stderr)
					if d.shell(t, "", c.dump, "DB="+d.dsn) != before {
						export := d.host().Try(t, nil, "export", "--tenant", "acme")
						require.Zero(t, export.Exit, "with %d bytes free: %sand then: %s", spare, migration.Stderr, export.Stderr)
					} else if long {
						require.NotEmpty(t, must(t, earlier[i].command(t, d.host(), "export", "--tenant", "acme")))
					}
				}
				require.Greater(t, failures, 1)
				o.requireRight(t, d)
			})
		}
	}
}

func sqliteOn(t *testing.T, disk dbtest.Disk) database {
	d := newSQLite(t)
	d.dsn = filepath.Join(disk.Dir, "host.db")
	return d
}

// postgresOn puts only the tables on the disk: without room for its WAL, PostgreSQL stops.
func postgresOn(t *testing.T, disk dbtest.Disk) database {
	dsn := dbtest.StartPostgres(t, "fsync=off").DSN()
	require.NoError(t, server.ExecPostgres(dsn, "CREATE TABLESPACE small LOCATION '"+disk.Dir+"'"))
	return postgresAt(dsn + "&options=-cdefault_tablespace%3Dsmall")
}
