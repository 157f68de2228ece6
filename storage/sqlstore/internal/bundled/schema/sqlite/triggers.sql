-- A run that is deleted, by whatever statement, takes its labels and its count with it.
-- The library does the rest itself: under a trigger, SQLite copies each block before it changes it.
CREATE TRIGGER listruns_runs_deleted AFTER DELETE ON listruns_runs BEGIN
	DELETE FROM listruns_labels
	WHERE run_tenant = old.tenant AND run_created_at = old.created_at AND run_id = old.sort_key
		AND label IN (SELECT value FROM json_each('[' || replace(json_quote(trim(old.labels)), ' ', '","') || ']'));
	INSERT INTO listruns_changes
	VALUES (old.tenant, old.created_at, old.workflow_id, old.status, old.error, -1, old.workflow_name, old.labels, coalesce(old.finished_at, ''))
	ON CONFLICT DO UPDATE SET delta = delta - 1;
END;
