-- Today's tables. Their keys are in keys.sql. All text is ASCII.

CREATE TABLE IF NOT EXISTS listruns_runs (
	tenant        text COLLATE "C" NOT NULL,
	id            text COLLATE "C" NOT NULL,
	created_at    bigint NOT NULL,           -- Unix nanoseconds
	workflow_id   text COLLATE "C" NOT NULL,
	status        text COLLATE "C" NOT NULL,
	run           bytea NOT NULL,            -- from storage.Encode; with tie_key, the source of all else
	error         text COLLATE "C" NOT NULL, -- the key of that label; empty if it has no error
	finished_at   text COLLATE "C",          -- sorts as completedAt does
	labels        text COLLATE "C" NOT NULL, -- the keys of all its labels
	words         bytea,                     -- the text that a search looks in, if it is short

	-- These are NULL but for a large run; see package cut.
	sizes         bytea,
	head_lacks    bigint,
	body_lacks    bigint,
	head          bytea,
	body          bytea,
	long_words    bytea,

	tie_key       text COLLATE "C",          -- escaped; see stored.SortKey
	workflow_name text COLLATE "C" NOT NULL, -- spelled like a label's value, or empty
	duration      bigint,                    -- in nanoseconds; see filter.DurationOf
	headline      text COLLATE "C" NOT NULL, -- of its error, spelled like workflow_name
	sort_key      text COLLATE "C" GENERATED ALWAYS AS (coalesce(tie_key || ' ' || id, id)) STORED
);

-- With LZ4, large runs are read and written almost twice as fast as by default.
DO $$ BEGIN
	ALTER TABLE listruns_runs ALTER run SET COMPRESSION lz4, ALTER body SET COMPRESSION lz4, ALTER long_words SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

-- A row for each label of each run.
CREATE TABLE IF NOT EXISTS listruns_labels (
	run_tenant     text COLLATE "C" NOT NULL,
	label          text COLLATE "C" NOT NULL,
	run_created_at bigint NOT NULL,
	run_id         text COLLATE "C" NOT NULL, -- its sort_key, which ends with its id
	run_status     text COLLATE "C" NOT NULL  -- so that the key's index alone can count
);

-- The nodes and legends of package rollup. The rows with an empty tenant are seals; see seal.go.
CREATE TABLE IF NOT EXISTS listruns_counts (
	tenant    text COLLATE "C" NOT NULL,
	node      bigint NOT NULL,
	statuses  bytea NOT NULL,
	workflows bytea NOT NULL
);

DO $$ BEGIN
	ALTER TABLE listruns_counts ALTER workflows SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

-- The changes that have yet to reach the nodes. The table is mostly empty, and
-- cutting it short would lock writers out each time.
CREATE TABLE IF NOT EXISTS listruns_changes (
	tenant        text COLLATE "C" NOT NULL,
	created_at    bigint NOT NULL,
	workflow_id   text COLLATE "C" NOT NULL,
	status        text COLLATE "C" NOT NULL,
	error         text COLLATE "C" NOT NULL,
	delta         bigint NOT NULL,
	workflow_name text COLLATE "C" NOT NULL,
	labels        text COLLATE "C" NOT NULL,
	finished_at   text COLLATE "C",
	noted_at      bigint NOT NULL DEFAULT date_part('epoch', clock_timestamp()) * 1000000
) WITH (vacuum_truncate = off);
ALTER TABLE listruns_changes REPLICA IDENTITY FULL;

CREATE TABLE IF NOT EXISTS listruns_admissions (
	project_id             text COLLATE "C" NOT NULL,
	run_id                 text COLLATE "C" NOT NULL,
	package_name           text COLLATE "C" NOT NULL,
	workflow_id            text COLLATE "C" NOT NULL,
	admitted_at_ms         bigint NOT NULL,
	status                 text COLLATE "C" NOT NULL,
	version                bigint NOT NULL,
	event_sequence         bigint NOT NULL,
	step_count             bigint NOT NULL,
	queued_at_ms           bigint,
	started_at_ms          bigint,
	finished_at_ms         bigint,
	cancel_requested_at_ms bigint,
	cancel_reason          text COLLATE "C"
);

-- seq is the order of writing, and reasons are separated by spaces. A version or
-- page_limit of 0, or an empty after_run_id, stands for none.
CREATE TABLE IF NOT EXISTS listruns_audit (
	seq                  bigint GENERATED ALWAYS AS IDENTITY,
	event_id             text COLLATE "C" NOT NULL,
	request_id           text COLLATE "C" NOT NULL,
	operation_id         text COLLATE "C" NOT NULL,
	project_id           text COLLATE "C" NOT NULL,
	package_name         text COLLATE "C" NOT NULL,
	workflow_id          text COLLATE "C" NOT NULL,
	subject_type         text COLLATE "C" NOT NULL,
	subject_id           text COLLATE "C" NOT NULL,
	authentication_id    text COLLATE "C" NOT NULL,
	outcome              text COLLATE "C" NOT NULL,
	reasons              text COLLATE "C" NOT NULL,
	project_version      bigint NOT NULL,
	binding_version      bigint NOT NULL,
	occurred_at_ms       bigint NOT NULL,
	page_limit           bigint NOT NULL,
	after_admitted_at_ms bigint NOT NULL,
	after_run_id         text COLLATE "C" NOT NULL
);
ALTER TABLE listruns_audit REPLICA IDENTITY FULL;

-- It has no key, so that a dump of the data can be restored over it.
CREATE TABLE IF NOT EXISTS listruns_migrations (version INTEGER NOT NULL);
ALTER TABLE listruns_migrations REPLICA IDENTITY FULL;
