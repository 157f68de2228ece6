package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage/sqlstore"
)

// BenchmarkFirstLook runs map, and peek from its start to the end of a first
// page, on 5,000,000 rows that have only their primary key. Run it with -benchtime 1x.
func BenchmarkFirstLook(b *testing.B) {
	numbers := map[sqlstore.Dialect]string{
		sqlstore.SQLite:     `(with recursive s (n) as (select 1 union all select n + 1 from s where n < 5000000) select n from s) s`,
		sqlstore.PostgreSQL: `generate_series(1, 5000000) s (n)`,
		sqlstore.MySQL:      `(select seq n from seq_1_to_5000000) s`,
	}
	created := map[sqlstore.Dialect]string{
		sqlstore.SQLite: `datetime(N, 'unixepoch')`, sqlstore.PostgreSQL: `to_timestamp(N)`, sqlstore.MySQL: `from_unixtime(N)`,
	}
	for _, backend := range []dbtest.Backend{sqlite, postgres, mariadb} {
		b.Run(backend.Name, func(b *testing.B) {
			at := func(seconds string) string { return strings.ReplaceAll(created[backend.Dialect], "N", seconds) }
			db := newDatabase(b, backend,
				`create table jobs (id integer primary key, org_id varchar(20) not null, kind varchar(40) not null, queue varchar(20) not null,
					state varchar(20) not null, error text, created_at timestamp not null default current_timestamp, finished_at timestamp null)`,
				`insert into jobs select n, case when n % 10 = 9 then 'globex' else 'acme' end, concat('job-', n % 40), 'default',
					case when n % 50 = 0 then 'failed' else 'done' end, case when n % 50 = 0 then 'no disk' end, `+
					at("1767225600 + n")+`, `+at("1767225660 + n")+` from `+numbers[backend.Dialect])
			command(b) // which builds the tool
			b.Run("map", func(b *testing.B) {
				for b.Loop() {
					require.Contains(b, listruns(b, "map", "--db", db.url, "--table", "jobs").Stdout, "CREATE INDEX")
				}
			})
			for name, query := range map[string]string{"peek": "", "peek-failed": "&status=failed"} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						p := startPeek(b, "--db", db.url, "--table", "jobs", "--timeout", "1m")
						_, page := get(b, http.DefaultClient, p.root+"/t/acme/?token="+p.token+query)
						require.Contains(b, page, "0000000005000000")
					}
				})
			}
		})
	}
}
