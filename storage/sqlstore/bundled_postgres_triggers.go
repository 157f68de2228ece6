package sqlstore

import (
	"context"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// On PostgreSQL, triggers keep a run's labels and note how its counts change. So a
// write is one statement, and sees the row that it replaces even if another
// transaction has just written that. They touch no row that belongs to another run,
// and so make nobody wait.
var postgresTriggers = []struct{ name, when, scope, settings, code string }{
	{
		"inserted", "INSERT", "REFERENCING NEW TABLE AS added FOR EACH STATEMENT", "",
		// One statement is quicker to start than two.
		"WITH labelled AS (" + addLabels("added") + ") " + addChanges("added", "1"),
	},
	{
		"deleted", "DELETE", "REFERENCING OLD TABLE AS gone FOR EACH STATEMENT", indexOnly,
		deleteLabels("gone", "true") + addChanges("gone", "-1"),
	},
	{
		"updated", "UPDATE", "FOR EACH ROW", "",
		"IF moved OR OLD.labels <> NEW.labels THEN " +
			deleteLabels("(SELECT OLD.*)", "moved OR strpos(NEW.labels, ' ' || k || ' ') = 0") + addLabels("(SELECT NEW.*)") + " ON CONFLICT DO NOTHING; END IF;" +
			" IF moved OR (OLD.workflow_id, OLD.status, OLD.error) <> (NEW.workflow_id, NEW.status, NEW.error) THEN" +
			" INSERT INTO {changes} VALUES (OLD.tenant, OLD.created_at, OLD.workflow_id, OLD.status, OLD.error, -1)," +
			" (NEW.tenant, NEW.created_at, NEW.workflow_id, NEW.status, NEW.error, 1); END IF;",
	},
	{"emptied", "TRUNCATE", "", "", "TRUNCATE {labels}, {counts}, {changes};"},
}

// indexOnly is for a function whose plans are kept from when the tables were small.
const indexOnly = " SET enable_seqscan = off SET jit = off"

const labelKeys = "unnest(string_to_array(btrim(r.labels), ' '))"

func addLabels(runs string) string {
	return "INSERT INTO {labels} SELECT tenant, " + labelKeys + ", created_at, id FROM " + runs + " AS r"
}

// deleteLabels looks each one up, where a join would be free to read them all.
func deleteLabels(runs, where string) string {
	return "DELETE FROM {labels} WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM {labels}" +
		" WHERE (run_tenant, label, run_created_at, run_id) = (r.tenant, k, r.created_at, r.id))" +
		" FROM " + runs + " AS r, " + labelKeys + " AS k WHERE " + where + "));"
}

func addChanges(runs, n string) string {
	return "INSERT INTO {changes} SELECT tenant, created_at, workflow_id, status, error, " + n + " FROM " + runs + ";"
}

// copyGrants lets each role do with the new tables what it could do with the runs.
const copyGrants = `DECLARE g record; BEGIN
FOR g IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who,
		CASE privilege_type WHEN 'SELECT' THEN 'SELECT' WHEN 'TRUNCATE' THEN 'TRUNCATE' ELSE 'SELECT, INSERT, UPDATE, DELETE' END AS what
	FROM pg_catalog.pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
	WHERE oid = {'runs'}::regclass AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE')
LOOP
	EXECUTE 'GRANT ' || g.what || ' ON ' || {'side tables'} || ' TO ' || g.who;
END LOOP;
END`

func guardPostgres(ctx context.Context, in conn.Session, c Config) ([]string, error) {
	// A trigger must find the tables whatever the search_path of the write is.
	err := in.QueryRowContext(ctx, `SELECT nspname FROM pg_catalog.pg_namespace
		WHERE oid = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = $1::text::regclass)`, c.qualify(labelsTable)).Scan(&c.Schema)
	runs, changes := c.qualify(runsTable), c.qualify(changesTable)
	names := strings.NewReplacer("{labels}", c.qualify(labelsTable), "{counts}", c.qualify(countsTable), "{changes}", changes,
		"{'runs'}", literal(runs), "{'side tables'}", literal(c.qualify(labelsTable)+", "+c.qualify(countsTable)+", "+changes))
	statements := []string{
		"ALTER TABLE " + runs + " ALTER error SET NOT NULL, ALTER labels SET NOT NULL",
		"CREATE INDEX " + changesTable + "_by_tenant ON " + changes + " (tenant)",
		// It is mostly empty, and cutting it short would lock writers out each time.
		"ALTER TABLE " + changes + " SET (vacuum_truncate = off), REPLICA IDENTITY FULL",
		"DO " + literal(names.Replace(copyGrants)),
	}
	for _, t := range postgresTriggers {
		name, code := runsTable+"_"+t.name, "BEGIN "+t.code+" RETURN NULL; END"
		if t.when == "UPDATE" {
			code = "DECLARE moved boolean := (OLD.tenant, OLD.id, OLD.created_at) <> (NEW.tenant, NEW.id, NEW.created_at); " + code
		}
		statements = append(statements,
			"CREATE OR REPLACE FUNCTION "+c.qualify(name)+"() RETURNS trigger LANGUAGE plpgsql"+t.settings+" AS "+literal(names.Replace(code)),
			"CREATE TRIGGER "+name+" AFTER "+t.when+" ON "+runs+" "+t.scope+" EXECUTE FUNCTION "+c.qualify(name)+"()")
	}
	return statements, err
}
