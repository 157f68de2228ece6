-- Frozen. Gives the runs tie keys, durations, headlines and the names of their workflows. The labels
-- and the counts get more to hold, and are emptied to be built again.

-- These end with the id, and are made anew once they can end with sort_key.
DROP INDEX IF EXISTS listruns_runs_by_time, listruns_runs_by_workflow, listruns_runs_by_status,
	listruns_runs_by_workflow_status, listruns_runs_by_finish, listruns_changes_by_tenant;

ALTER TABLE listruns_runs
	ADD tie_key text COLLATE "C",
	ADD workflow_name text COLLATE "C" NOT NULL DEFAULT '',
	ADD duration bigint,
	ADD headline text COLLATE "C" NOT NULL DEFAULT '',
	ADD sort_key text COLLATE "C" GENERATED ALWAYS AS (coalesce(tie_key || ' ' || id, id)) STORED;

-- The release before can then write no run, for want of a default, and no counts, for want of n.
ALTER TABLE listruns_runs ALTER workflow_name DROP DEFAULT, ALTER headline DROP DEFAULT;

DO $$ BEGIN
	IF to_regclass('listruns_changes') IS NOT NULL THEN
		TRUNCATE listruns_changes;
		ALTER TABLE listruns_changes RENAME n TO delta;
		ALTER TABLE listruns_changes
			ADD workflow_name text COLLATE "C" NOT NULL,
			ADD labels text COLLATE "C" NOT NULL,
			ADD finished_at text COLLATE "C",
			ADD noted_at bigint NOT NULL DEFAULT date_part('epoch', clock_timestamp()) * 1000000;
	END IF;
	IF to_regclass('listruns_labels') IS NOT NULL THEN
		TRUNCATE listruns_labels;
		ALTER TABLE listruns_labels
			ADD IF NOT EXISTS run_status text COLLATE "C" NOT NULL,
			DROP CONSTRAINT IF EXISTS listruns_labels_pkey;
	END IF;
END $$;

ALTER TABLE IF EXISTS listruns_migrations DROP CONSTRAINT IF EXISTS listruns_migrations_pkey;
