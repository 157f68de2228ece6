-- Returns what the catalogue says of the bundled tables, as the kinds and names of facts.go.
-- $1 is the schema, or empty for the one that search_path leads to.
--
-- Unlike to_regclass, this reads the statement's snapshot, and not a cache that may date from
-- before the wait for the migration's lock.
WITH home AS (
	SELECT n.oid, n.nspname FROM pg_catalog.pg_namespace AS n
	WHERE CASE $1::text WHEN '' THEN n.nspname = ANY (current_schemas(false)) ELSE n.nspname = $1::text END
	ORDER BY EXISTS (SELECT FROM pg_catalog.pg_class WHERE relnamespace = n.oid AND relname IN ('listruns_migrations', 'listruns_runs')) DESC,
		array_position(current_schemas(false), n.nspname)
	LIMIT 1
), tables AS (
	SELECT oid, relname::text AS name, relrowsecurity FROM pg_catalog.pg_class
	WHERE relnamespace = (SELECT oid FROM home) AND relkind IN ('r', 'p') AND relname IN
		('listruns_runs', 'listruns_labels', 'listruns_counts', 'listruns_changes', 'listruns_admissions', 'listruns_audit', 'listruns_migrations')
), runs AS (
	SELECT oid FROM tables WHERE name = 'listruns_runs'
)
SELECT 'schema', nspname::text FROM home
UNION ALL SELECT 'identity', oid::text FROM runs
UNION ALL SELECT 'table', name FROM tables
UNION ALL SELECT 'key', name FROM tables WHERE EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = tables.oid AND indisunique)
UNION ALL SELECT 'row security', name FROM tables WHERE relrowsecurity
UNION ALL SELECT 'restricted', name FROM tables WHERE relrowsecurity AND row_security_active(oid)
UNION ALL SELECT 'readable', name FROM tables WHERE CASE WHEN name = 'listruns_audit' AND NOT pg_is_in_recovery() AND has_schema_privilege((SELECT oid FROM home), 'USAGE')
	THEN has_table_privilege(oid, 'SELECT') AND has_sequence_privilege(pg_get_serial_sequence(oid::regclass::text, 'seq'), 'SELECT') END
UNION ALL SELECT 'subscribed', name FROM tables WHERE oid IN (SELECT srrelid FROM pg_catalog.pg_subscription_rel)
UNION ALL SELECT 'column', attname::text FROM pg_catalog.pg_attribute WHERE attrelid IN (SELECT oid FROM tables WHERE name IN ('listruns_runs', 'listruns_changes'))
UNION ALL SELECT 'trigger', tgname::text FROM pg_catalog.pg_trigger WHERE tgrelid = (SELECT oid FROM runs) AND tgenabled = 'O'
