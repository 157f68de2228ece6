-- Frozen. Gives the runs tie keys, durations, headlines and the names of their workflows.

-- These end with the id, and are made anew once they can end with sort_key.
DROP INDEX IF EXISTS listruns_runs_by_time;
DROP INDEX IF EXISTS listruns_runs_by_workflow;
DROP INDEX IF EXISTS listruns_runs_by_status;
DROP INDEX IF EXISTS listruns_runs_by_workflow_status;
DROP INDEX IF EXISTS listruns_runs_by_finish;
DROP INDEX IF EXISTS listruns_runs_by_text;

ALTER TABLE listruns_runs ADD COLUMN tie_key TEXT;
ALTER TABLE listruns_runs ADD COLUMN workflow_name TEXT NOT NULL DEFAULT '';
ALTER TABLE listruns_runs ADD COLUMN duration INTEGER;
ALTER TABLE listruns_runs ADD COLUMN headline TEXT NOT NULL DEFAULT '';
ALTER TABLE listruns_runs ADD COLUMN sort_key TEXT AS (coalesce(tie_key || ' ' || id, id)) VIRTUAL;

-- These come back with more columns, and are filled again. The release before can then write no
-- change, for want of n.
DROP TABLE IF EXISTS listruns_labels;
DROP TABLE IF EXISTS listruns_changes;

-- It comes back without its key.
DROP TABLE IF EXISTS listruns_migrations;
