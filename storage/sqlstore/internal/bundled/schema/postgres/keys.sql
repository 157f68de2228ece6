-- Adds the keys that are missing. A restore of single tables leaves them out.
DO $$
DECLARE
	wanted record;
BEGIN
	FOR wanted IN
		SELECT * FROM (VALUES
			('listruns_runs'::regclass, 'PRIMARY KEY (tenant, id)'),
			('listruns_labels', 'PRIMARY KEY (run_tenant, label, run_created_at, run_id) INCLUDE (run_status)'),
			('listruns_counts', 'PRIMARY KEY (tenant, node)'),
			('listruns_admissions', 'PRIMARY KEY (project_id, run_id)'),
			('listruns_audit', 'UNIQUE (event_id)')
		) AS keys (relation, definition)
		WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = relation AND indisunique)
	LOOP
		EXECUTE format('ALTER TABLE %s ADD %s', wanted.relation, wanted.definition);
	END LOOP;
END $$;

-- Logical replication brings the audit records, but leaves their sequence behind.
SELECT setval(sequence, last)
FROM (SELECT pg_get_serial_sequence('listruns_audit', 'seq') AS sequence, max(seq) AS last FROM listruns_audit) AS audit
WHERE last > coalesce(pg_sequence_last_value(sequence), 0);
