-- Returns pairs of statements. The first puts something aside that would get in a migration's
-- way, and the second, if there is one, brings it back.
WITH tables AS (
	SELECT oid::regclass AS relation, relname, relforcerowsecurity FROM pg_catalog.pg_class
	WHERE relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = current_schema())
		AND relname IN ('listruns_runs', 'listruns_labels', 'listruns_counts', 'listruns_changes')
), triggers AS (
	SELECT relation, tgname, tgenabled, tgname IN
		('listruns_runs_inserted', 'listruns_runs_updated', 'listruns_runs_deleted', 'listruns_runs_deleting', 'listruns_runs_pruned',
		'listruns_runs_emptied') AS ours
	FROM pg_catalog.pg_trigger JOIN tables ON tgrelid = relation
	WHERE relname = 'listruns_runs' AND NOT tgisinternal
)
-- One statement, with the runs first as a write has them. It keeps out whoever writes counts, too.
SELECT 'LOCK ' || string_agg(relation::text, ', ' ORDER BY relname DESC), '' FROM tables HAVING count(*) > 0
UNION ALL SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', relation), format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', relation)
	FROM tables WHERE relforcerowsecurity
UNION ALL SELECT format('DROP TRIGGER %I ON %s', tgname, relation), '' FROM triggers WHERE ours
UNION ALL SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', relation, tgname),
		format('ALTER TABLE %s ENABLE %s TRIGGER %I', relation, CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE '' END, tgname)
	FROM triggers WHERE NOT ours AND tgenabled IN ('O', 'A')
