-- Frozen. Gives the runs tie keys and the names of their workflows.

-- These end with the id, and are made anew once they can end with sort_key.
DROP INDEX IF EXISTS listruns_runs_by_time;
DROP INDEX IF EXISTS listruns_runs_by_workflow;
DROP INDEX IF EXISTS listruns_runs_by_status;
DROP INDEX IF EXISTS listruns_runs_by_workflow_status;
DROP INDEX IF EXISTS listruns_runs_by_finish;
DROP INDEX IF EXISTS listruns_runs_by_text;

ALTER TABLE listruns_runs ADD COLUMN tie_key TEXT;
ALTER TABLE listruns_runs ADD COLUMN workflow_name TEXT NOT NULL DEFAULT '';
ALTER TABLE listruns_runs ADD COLUMN sort_key TEXT AS (coalesce(tie_key || ' ' || id, id)) VIRTUAL;

-- The changes get a longer key. The release before can write none, for want of n.
CREATE TABLE IF NOT EXISTS listruns_changes (tenant, created_at, workflow_id, status, error, n);
CREATE TABLE listruns_former_changes AS SELECT * FROM listruns_changes;
DROP TABLE listruns_changes;
CREATE TABLE listruns_changes (
	tenant        TEXT NOT NULL,
	created_at    INTEGER NOT NULL,
	workflow_id   TEXT NOT NULL,
	status        TEXT NOT NULL,
	error         TEXT NOT NULL,
	delta         INTEGER NOT NULL,
	workflow_name TEXT NOT NULL,
	PRIMARY KEY (tenant, created_at, workflow_id, status, error, workflow_name)
) WITHOUT ROWID;
INSERT INTO listruns_changes SELECT tenant, created_at, workflow_id, status, error, n, '' FROM listruns_former_changes;
DROP TABLE listruns_former_changes;

-- It comes back without its key.
DROP TABLE IF EXISTS listruns_migrations;
