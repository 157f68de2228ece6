-- Returns pairs of statements. The first puts something aside that would get in a migration's
-- way, and the second, if there is one, brings it back.
--
-- ALTER TABLE compiles every view and trigger in the file, and fails if one is stale. Creating
-- them does not. An index of small_run stands in the way of moving that column, and is ours
-- under whatever name.
SELECT 'DROP ' || type || ' "' || replace(name, '"', '""') || '"',
	CASE WHEN type = 'index' OR name = 'listruns_runs_deleted' THEN '' ELSE sql END
FROM sqlite_master
WHERE type IN ('trigger', 'view')
	OR type = 'index' AND tbl_name = 'listruns_runs' AND sql LIKE '%small_run%'
		AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo('listruns_runs') WHERE name = 'tie_key')
ORDER BY rowid DESC
