-- Today's tables. postgres/tables.sql says what their columns hold.

-- SQLite reads a row from its start, so the run comes after what is read in its place.
-- An upgraded table has its columns in this very order, on which a dump of the data relies.
CREATE TABLE IF NOT EXISTS listruns_runs (
	tenant        TEXT NOT NULL,
	id            TEXT NOT NULL,
	created_at    INTEGER NOT NULL,
	workflow_id   TEXT NOT NULL,
	status        TEXT NOT NULL,
	error         TEXT NOT NULL,
	finished_at   TEXT,
	labels        TEXT NOT NULL,
	words         BLOB,
	sizes         BLOB,
	head_lacks    INTEGER,
	body_lacks    INTEGER,
	head          BLOB,
	body          BLOB,
	long_words    BLOB,
	run           BLOB NOT NULL,
	small_run     BLOB AS (CASE WHEN length(run) <= 2048 THEN run END) VIRTUAL,
	tie_key       TEXT,
	workflow_name TEXT NOT NULL DEFAULT '',
	duration      INTEGER,
	headline      TEXT NOT NULL DEFAULT '',
	sort_key      TEXT AS (coalesce(tie_key || ' ' || id, id)) VIRTUAL,
	PRIMARY KEY (tenant, id)
);

CREATE TABLE IF NOT EXISTS listruns_labels (
	run_tenant     TEXT NOT NULL,
	label          TEXT NOT NULL,
	run_created_at INTEGER NOT NULL,
	run_id         TEXT NOT NULL,
	run_status     TEXT NOT NULL,
	run_row        INTEGER, -- the run's rowid when the label was written
	PRIMARY KEY (run_tenant, label, run_created_at, run_id)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS listruns_counts (
	tenant    TEXT NOT NULL,
	node      INTEGER NOT NULL,
	statuses  BLOB NOT NULL,
	workflows BLOB NOT NULL,
	PRIMARY KEY (tenant, node)
);

CREATE TABLE IF NOT EXISTS listruns_changes (
	tenant        TEXT NOT NULL,
	created_at    INTEGER NOT NULL,
	workflow_id   TEXT NOT NULL,
	status        TEXT NOT NULL,
	error         TEXT NOT NULL,
	delta         INTEGER NOT NULL,
	workflow_name TEXT NOT NULL,
	labels        TEXT NOT NULL,
	finished_at   TEXT NOT NULL ON CONFLICT REPLACE DEFAULT '', -- since a key takes no NULL
	PRIMARY KEY (tenant, created_at, workflow_id, status, error, workflow_name, labels, finished_at)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS listruns_admissions (
	project_id             TEXT NOT NULL,
	run_id                 TEXT NOT NULL,
	package_name           TEXT NOT NULL,
	workflow_id            TEXT NOT NULL,
	admitted_at_ms         INTEGER NOT NULL,
	status                 TEXT NOT NULL,
	version                INTEGER NOT NULL,
	event_sequence         INTEGER NOT NULL,
	step_count             INTEGER NOT NULL,
	queued_at_ms           INTEGER,
	started_at_ms          INTEGER,
	finished_at_ms         INTEGER,
	cancel_requested_at_ms INTEGER,
	cancel_reason          TEXT,
	PRIMARY KEY (project_id, run_id)
);

CREATE TABLE IF NOT EXISTS listruns_audit (
	seq                  INTEGER PRIMARY KEY,
	event_id             TEXT NOT NULL UNIQUE,
	request_id           TEXT NOT NULL,
	operation_id         TEXT NOT NULL,
	project_id           TEXT NOT NULL,
	package_name         TEXT NOT NULL,
	workflow_id          TEXT NOT NULL,
	subject_type         TEXT NOT NULL,
	subject_id           TEXT NOT NULL,
	authentication_id    TEXT NOT NULL,
	outcome              TEXT NOT NULL,
	reasons              TEXT NOT NULL,
	project_version      INTEGER NOT NULL,
	binding_version      INTEGER NOT NULL,
	occurred_at_ms       INTEGER NOT NULL,
	page_limit           INTEGER NOT NULL,
	after_admitted_at_ms INTEGER NOT NULL,
	after_run_id         TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS listruns_migrations (version INTEGER NOT NULL);
