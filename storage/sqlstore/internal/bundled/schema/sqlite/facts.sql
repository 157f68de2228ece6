-- Returns what the catalogue says of the bundled tables, as the kinds and names of facts.go.
-- ?1 is the schema, which is empty.
SELECT type, name FROM sqlite_master WHERE type IN ('table', 'trigger') AND name LIKE 'listruns%' AND ?1 = ''
UNION ALL SELECT 'key', name FROM sqlite_master WHERE type = 'table' AND name LIKE 'listruns%'
UNION ALL SELECT 'column', name FROM pragma_table_xinfo('listruns_runs')
UNION ALL SELECT 'column', name FROM pragma_table_xinfo('listruns_changes')
UNION ALL SELECT 'identity', 'sqlite'
