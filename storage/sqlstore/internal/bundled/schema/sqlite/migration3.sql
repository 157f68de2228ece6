-- Frozen. Gives the runs the columns that are derived from them, and moves the run behind
-- those. Empty labels say that they are yet to be derived. The table is changed in place,
-- since dropping it would delete a host's rows that refer to it.
ALTER TABLE listruns_runs DROP COLUMN small_run;
ALTER TABLE listruns_runs ADD COLUMN error TEXT;
ALTER TABLE listruns_runs ADD COLUMN finished_at TEXT;
ALTER TABLE listruns_runs ADD COLUMN labels TEXT;
ALTER TABLE listruns_runs ADD COLUMN words BLOB;
ALTER TABLE listruns_runs ADD COLUMN sizes BLOB;
ALTER TABLE listruns_runs ADD COLUMN head_lacks INTEGER;
ALTER TABLE listruns_runs ADD COLUMN body_lacks INTEGER;
ALTER TABLE listruns_runs ADD COLUMN head BLOB;
ALTER TABLE listruns_runs ADD COLUMN body BLOB;
ALTER TABLE listruns_runs ADD COLUMN long_words BLOB;
ALTER TABLE listruns_runs ADD COLUMN moved BLOB NOT NULL DEFAULT x'';
UPDATE listruns_runs SET moved = run, run = x'', error = '', labels = '';
ALTER TABLE listruns_runs DROP COLUMN run;
ALTER TABLE listruns_runs RENAME COLUMN moved TO run;
ALTER TABLE listruns_runs ADD COLUMN small_run BLOB AS (CASE WHEN length(run) <= 2048 THEN run END) VIRTUAL;

-- SQLite cannot make a column NOT NULL. This one stands for that, and its name tells
-- the release before what to do.
ALTER TABLE listruns_runs ADD COLUMN upgrade_listruns_to_write AS (labels) NOT NULL;
